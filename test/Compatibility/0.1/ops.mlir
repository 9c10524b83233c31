func.func @activation_backward(%x: tensor<8xf32>, %dy: tensor<8xf32>) {
  %dx = rlx.activation_backward %x, %dy kind = gelu
      : tensor<8xf32>, tensor<8xf32> -> tensor<8xf32>
  return
}
func.func @ada_layer_norm_backward(%x: tensor<5x8xf32>, %s: tensor<8xf32>, %t: tensor<8xf32>, %dy: tensor<5x8xf32>) {
  %dx, %ds, %dt = rlx.ada_layer_norm_backward %x, %s, %t, %dy norm = rms eps = 1.0e-06
      : tensor<5x8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<5x8xf32>
      -> tensor<5x8xf32>, tensor<8xf32>, tensor<8xf32>
  return
}
func.func @ada_layer_norm(%x: tensor<2x5x8xf32>, %s: tensor<2x1x8xf32>, %t: tensor<2x1x8xf32>) {
  %y = rlx.ada_layer_norm %x, %s, %t norm = layer eps = 1.0e-06
      : tensor<2x5x8xf32>, tensor<2x1x8xf32>, tensor<2x1x8xf32> -> tensor<2x5x8xf32>
  return
}
func.func @all_gather(%x: tensor<4x8xf32>) {
  %y = rlx.all_gather %x axis = 1 ranks = [0, 2, 1, 3] group_size = 2
      : tensor<4x8xf32> -> tensor<4x16xf32>
  return
}
func.func @all_reduce(%x: tensor<8xf32>) {
  %y = rlx.all_reduce %x kind = sum ranks = [0, 1] group_size = 2
      : tensor<8xf32> -> tensor<8xf32>
  return
}
func.func @all_to_all(%x: tensor<4x8xf32>) {
  %y = rlx.all_to_all %x split_axis = 1 concat_axis = 0 ranks = [0, 1] group_size = 2
      : tensor<4x8xf32> -> tensor<8x4xf32>
  return
}
func.func @assert(%same: i1, %m: index, %n: index) {
  rlx.assert %same, "expected {0} rows, got {1}"(%m, %n)
  return
}
func.func @attention_backward(%q: tensor<1x4x5x8xf32>, %k: tensor<1x2x7x8xf32>, %v: tensor<1x2x7x3xf32>, %dy: tensor<1x4x5x3xf32>) {
  %dk = rlx.attention_backward %q, %k, %v, %dy wrt = k layout = bhsd
      : tensor<1x4x5x8xf32>, tensor<1x2x7x8xf32>, tensor<1x2x7x3xf32>, tensor<1x4x5x3xf32>
      -> tensor<1x2x7x8xf32>
  return
}
func.func @attention(%q: tensor<1x4x5x8xf32>, %k: tensor<1x2x7x8xf32>, %v: tensor<1x2x7x3xf32>) {
  %y = rlx.attention %q, %k, %v layout = bhsd mask_kind = causal
      : tensor<1x4x5x8xf32>, tensor<1x2x7x8xf32>, tensor<1x2x7x3xf32> -> tensor<1x4x5x3xf32>
  return
}
func.func @axial_rope_2d(%x: tensor<1x6x16xf32>) {
  %y = rlx.axial_rope_2d %x end_x = 3 end_y = 2 num_heads = 2 head_dim = 8 theta = 100.0
      : tensor<1x6x16xf32> -> tensor<1x6x16xf32>
  return
}
func.func @batch_norm_inference_backward_beta(%dy: tensor<4x8xf32>) {
  %db = rlx.batch_norm_inference_backward_beta %dy : tensor<4x8xf32> -> tensor<8xf32>
  return
}
func.func @batch_norm_inference_backward_gamma(%x: tensor<4x8xf32>, %m: tensor<8xf32>, %v: tensor<8xf32>, %dy: tensor<4x8xf32>) {
  %dg = rlx.batch_norm_inference_backward_gamma %x, %m, %v, %dy eps = 1.0e-05
      : tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<4x8xf32> -> tensor<8xf32>
  return
}
func.func @batch_norm_inference_backward_input(%g: tensor<8xf32>, %v: tensor<8xf32>, %dy: tensor<4x8xf32>) {
  %dx = rlx.batch_norm_inference_backward_input %g, %v, %dy eps = 1.0e-05
      : tensor<8xf32>, tensor<8xf32>, tensor<4x8xf32> -> tensor<4x8xf32>
  return
}
func.func @batch_norm_inference(%x: tensor<4x8xf32>, %g: tensor<8xf32>, %b: tensor<8xf32>, %m: tensor<8xf32>, %v: tensor<8xf32>) {
  %y = rlx.batch_norm_inference %x, %g, %b, %m, %v eps = 1.0e-05
      : tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>
      -> tensor<4x8xf32>
  return
}
func.func @binary(%x: tensor<4x8xf32>, %b: tensor<8xf32>) {
  %y = rlx.binary add %x, %b : tensor<4x8xf32>, tensor<8xf32> -> tensor<4x8xf32>
  return
}
func.func @bitcast(%x: tensor<8xf32>) {
  %bits = rlx.bitcast %x : tensor<8xf32> -> tensor<8xui32>
  return
}
func.func @broadcast(%x: tensor<8xf32>) {
  %y = rlx.broadcast %x ranks = [2, 0, 1] group_size = 3
      : tensor<8xf32> -> tensor<8xf32>
  return
}
func.func @cast(%x: tensor<8xf32>) {
  %y = rlx.cast %x : tensor<8xf32> -> tensor<8xbf16>
  return
}
func.func @cholesky(%a: tensor<2x4x4xf32>) {
  %l = rlx.cholesky %a : tensor<2x4x4xf32> -> tensor<2x4x4xf32>
  return
}
func.func @clamp(%x: tensor<8xf32>) {
  %y = rlx.clamp %x min(0.0 : f32) max(6.0 : f32) : tensor<8xf32>
  return
}
func.func @compare(%j: tensor<8xi32>, %i: tensor<8x1xi32>) {
  %m = rlx.compare le %j, %i : tensor<8xi32>, tensor<8x1xi32> -> tensor<8x8xi1>
  return
}
func.func @concat(%a: tensor<2xf32>, %b: tensor<3xf32>) {
  %y = rlx.concat %a, %b axis = 0 : tensor<2xf32>, tensor<3xf32> -> tensor<5xf32>
  return
}
func.func @constant() {
  %c = rlx.constant dense<[1.0, 2.0]> : tensor<2xf32>
  return
}
func.func @conv2d_backward_input(%dy: tensor<1x4x3x3xf32>, %w: tensor<4x3x3x3xf32>) {
  %dx = rlx.conv2d_backward_input %dy, %w size = [8, 8] stride = [2, 2]
      : tensor<1x4x3x3xf32>, tensor<4x3x3x3xf32> -> tensor<1x3x8x8xf32>
  return
}
func.func @conv2d_backward_weight(%x: tensor<1x3x8x8xf32>, %dy: tensor<1x4x3x3xf32>) {
  %dw = rlx.conv2d_backward_weight %x, %dy kernel = [3, 3] stride = [2, 2]
      : tensor<1x3x8x8xf32>, tensor<1x4x3x3xf32> -> tensor<4x3x3x3xf32>
  return
}
func.func @conv(%x: tensor<1x3x8x8xf32>, %w: tensor<4x3x3x3xf32>) {
  %y = rlx.conv %x, %w stride = [2, 2] padding = [1, 1]
      : tensor<1x3x8x8xf32>, tensor<4x3x3x3xf32> -> tensor<1x4x4x4xf32>
  return
}
func.func @cummax(%x: tensor<8xf32>) {
  %y = rlx.cummax %x axis = 0 exclusive : tensor<8xf32>
  return
}
func.func @cumprod(%x: tensor<8xf32>) {
  %y = rlx.cumprod %x axis = 0 exclusive : tensor<8xf32>
  return
}
func.func @cumsum_backward(%x: tensor<8xf32>) {
  %y = rlx.cumsum_backward %x axis = 0 exclusive : tensor<8xf32>
  return
}
func.func @cumsum(%x: tensor<8xf32>) {
  %y = rlx.cumsum %x axis = 0 exclusive : tensor<8xf32>
  return
}
func.func @custom(%x: tensor<8xf32>) {
  %y = rlx.custom "my.scale"(%x) attrs = {factor = 2.0} : (tensor<8xf32>) -> tensor<8xf32>
  return
}
func.func @dim(%x: tensor<?x8xf32>) {
  %n = rlx.dim %x axis = 0 : tensor<?x8xf32>
  return
}
func.func @dot_general(%q: tensor<5x2x8xf32>, %k: tensor<7x2x8xf32>) {
  %s = rlx.dot_general %q, %k batch = [1] x [1] contracting = [2] x [2]
      : tensor<5x2x8xf32>, tensor<7x2x8xf32> -> tensor<2x5x7xf32>
  return
}
func.func @eigh(%a: tensor<4x4xf32>) {
  %w, %v = rlx.eigh %a : tensor<4x4xf32> -> tensor<4xf32>, tensor<4x4xf32>
  return
}
func.func @elementwise_region(%x: tensor<4x8xf32>, %b: tensor<8xf32>) {
  %y = rlx.elementwise_region %x, %b : tensor<4x8xf32>, tensor<8xf32> -> tensor<4x8xf32> {
  ^bb0(%p: tensor<f32>, %q: tensor<f32>):
    %sum = rlx.binary add %p, %q : tensor<f32>, tensor<f32> -> tensor<f32>
    %r = rlx.unary relu %sum : tensor<f32>
    rlx.yield %r : tensor<f32>
  }
  return
}
func.func @expand(%b: tensor<8xf32>) {
  %y = rlx.expand %b to [4, 8] : tensor<8xf32> -> tensor<4x8xf32>
  return
}
func.func @fft(%x: tensor<?x7xf32>, %y: tensor<?x7xf32>) {
  %u, %v = rlx.fft %x, %y inverse
      : tensor<?x7xf32>, tensor<?x7xf32> -> tensor<?x7xf32>, tensor<?x7xf32>
  return
}
func.func @fake_quantize_backward(%x: tensor<4x8xf32>, %dy: tensor<4x8xf32>) {
  %dx = rlx.fake_quantize_backward %x, %dy bits = 4 ste = clipped
      : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<4x8xf32>
  return
}
func.func @fake_quantize(%x: tensor<4x8xf32>, %state: tensor<4xf32>) {
  %y, %s = rlx.fake_quantize %x, %state bits = 8 axis = 0 scale_mode = ema
      : tensor<4x8xf32>, tensor<4xf32> -> tensor<4x8xf32>, tensor<4xf32>
  return
}
func.func @fma(%a: tensor<8xf32>, %b: tensor<8xf32>, %c: tensor<8xf32>) {
  %y = rlx.fma %a, %b, %c : tensor<8xf32>, tensor<8xf32>, tensor<8xf32> -> tensor<8xf32>
  return
}
func.func @from_index(%n: index) {
  %count = rlx.from_index %n : tensor<i64>
  return
}
func.func @fused_matmul_bias_act(%x: tensor<5x8xf32>, %w: tensor<8x3xf32>, %b: tensor<3xf32>) {
  %y = rlx.fused_matmul_bias_act %x, %w, %b act = gelu
      : tensor<5x8xf32>, tensor<8x3xf32>, tensor<3xf32> -> tensor<5x3xf32>
  return
}
func.func @gated_delta_net_backward(%q: tensor<1x3x2x4xf32>, %k: tensor<1x3x2x4xf32>, %v: tensor<1x3x2x4xf32>, %g: tensor<1x3x2xf32>, %beta: tensor<1x3x2xf32>, %do: tensor<1x3x2x4xf32>, %s: tensor<1x2x4x4xf32>, %ds: tensor<1x2x4x4xf32>) {
  %d:6 = rlx.gated_delta_net_backward %q, %k, %v, %g, %beta, %do
      state(%s : tensor<1x2x4x4xf32>) dfinal(%ds : tensor<1x2x4x4xf32>)
      : tensor<1x3x2x4xf32>, tensor<1x3x2x4xf32>, tensor<1x3x2x4xf32>, tensor<1x3x2xf32>,
        tensor<1x3x2xf32>, tensor<1x3x2x4xf32>
      -> tensor<1x3x2x4xf32>, tensor<1x3x2x4xf32>, tensor<1x3x2x4xf32>, tensor<1x3x2xf32>,
         tensor<1x3x2xf32>, tensor<1x2x4x4xf32>
  return
}
func.func @gated_delta_net(%q: tensor<1x3x2x4xf32>, %k: tensor<1x3x2x4xf32>, %v: tensor<1x3x2x4xf32>, %g: tensor<1x3x2xf32>, %beta: tensor<1x3x2xf32>) {
  %o, %s = rlx.gated_delta_net %q, %k, %v, %g, %beta
      : tensor<1x3x2x4xf32>, tensor<1x3x2x4xf32>, tensor<1x3x2x4xf32>, tensor<1x3x2xf32>,
        tensor<1x3x2xf32> -> tensor<1x3x2x4xf32>, tensor<1x2x4x4xf32>
  return
}
func.func @gated_residual_backward(%x: tensor<5x8xf32>, %f: tensor<5x8xf32>, %g: tensor<8xf32>, %dy: tensor<5x8xf32>) {
  %dx, %df, %dg = rlx.gated_residual_backward %x, %f, %g, %dy
      : tensor<5x8xf32>, tensor<5x8xf32>, tensor<8xf32>, tensor<5x8xf32>
      -> tensor<5x8xf32>, tensor<5x8xf32>, tensor<8xf32>
  return
}
func.func @gated_residual(%x: tensor<2x5x8xf32>, %f: tensor<2x5x8xf32>, %g: tensor<2x1x8xf32>) {
  %y = rlx.gated_residual %x, %f, %g
      : tensor<2x5x8xf32>, tensor<2x5x8xf32>, tensor<2x1x8xf32> -> tensor<2x5x8xf32>
  return
}
func.func @gather_backward(%dy: tensor<2x5x8xf32>, %ids: tensor<2x5xi32>) {
  %dt = rlx.gather_backward %dy, %ids axis = 0 size = [100]
      : tensor<2x5x8xf32>, tensor<2x5xi32> -> tensor<100x8xf32>
  return
}
func.func @gather(%table: tensor<100x8xf32>, %ids: tensor<2x5xi32>) {
  %x = rlx.gather %table, %ids axis = 0
      : tensor<100x8xf32>, tensor<2x5xi32> -> tensor<2x5x8xf32>
  return
}
func.func @gaussian_splat_render_backward(%p: tensor<6xf32>, %s: tensor<6xf32>, %r: tensor<8xf32>, %o: tensor<2xf32>, %c: tensor<6xf32>, %sh: tensor<6xf32>, %meta: tensor<23xf32>, %dy: tensor<32xf32>) {
  %d:6 = rlx.gaussian_splat_render_backward %p, %s, %r, %o, %c, %sh, %meta, %dy
      width = 4 height = 2
      : tensor<6xf32>, tensor<6xf32>, tensor<8xf32>, tensor<2xf32>, tensor<6xf32>,
        tensor<6xf32>, tensor<23xf32>, tensor<32xf32>
      -> tensor<6xf32>, tensor<6xf32>, tensor<8xf32>, tensor<2xf32>, tensor<6xf32>,
         tensor<6xf32>
  return
}
func.func @gaussian_splat_render(%p: tensor<6xf32>, %s: tensor<6xf32>, %r: tensor<8xf32>, %o: tensor<2xf32>, %c: tensor<6xf32>, %sh: tensor<24xf32>, %meta: tensor<23xf32>) {
  %image = rlx.gaussian_splat_render %p, %s, %r, %o, %c, %sh, %meta width = 4 height = 2
      : tensor<6xf32>, tensor<6xf32>, tensor<8xf32>, tensor<2xf32>, tensor<6xf32>,
        tensor<24xf32>, tensor<23xf32> -> tensor<32xf32>
  return
}
func.func @group_norm_backward_beta(%dy: tensor<4x8xf32>) {
  %db = rlx.group_norm_backward_beta %dy : tensor<4x8xf32> -> tensor<8xf32>
  return
}
func.func @group_norm_backward_gamma(%x: tensor<1x6x4x4xf32>, %dy: tensor<1x6x4x4xf32>) {
  %dg = rlx.group_norm_backward_gamma %x, %dy num_groups = 2 eps = 1.0e-05
      : tensor<1x6x4x4xf32>, tensor<1x6x4x4xf32> -> tensor<6xf32>
  return
}
func.func @group_norm_backward_input(%x: tensor<1x6x4x4xf32>, %g: tensor<6xf32>, %dy: tensor<1x6x4x4xf32>) {
  %dx = rlx.group_norm_backward_input %x, %g, %dy num_groups = 2 eps = 1.0e-05
      : tensor<1x6x4x4xf32>, tensor<6xf32>, tensor<1x6x4x4xf32> -> tensor<1x6x4x4xf32>
  return
}
func.func @group_norm(%x: tensor<1x6x4x4xf32>, %g: tensor<6xf32>, %b: tensor<6xf32>) {
  %y = rlx.group_norm %x, %g, %b num_groups = 2 eps = 1.0e-05
      : tensor<1x6x4x4xf32>, tensor<6xf32>, tensor<6xf32> -> tensor<1x6x4x4xf32>
  return
}
func.func @grouped_matmul(%x: tensor<5x8xf32>, %w: tensor<4x8x3xf32>, %e: tensor<5xi32>) {
  %y = rlx.grouped_matmul %x, %w, %e
      : tensor<5x8xf32>, tensor<4x8x3xf32>, tensor<5xi32> -> tensor<5x3xf32>
  return
}
func.func @histogram(%x: tensor<4x8xf32>) {
  %counts = rlx.histogram %x bins = 10 min = 0.0 max = 1.0
      : tensor<4x8xf32> -> tensor<10xi64>
  return
}
func.func @householder_product(%f: tensor<5x3xf32>, %taus: tensor<3xf32>) {
  %q = rlx.householder_product %f, %taus
      : tensor<5x3xf32>, tensor<3xf32> -> tensor<5x3xf32>
  return
}
func.func @if(%p: tensor<i1>, %x: tensor<8xf32>) {
  %y = rlx.if %p -> tensor<8xf32> {
    %e = rlx.unary exp %x : tensor<8xf32>
    rlx.yield %e : tensor<8xf32>
  } else {
    rlx.yield %x : tensor<8xf32>
  }
  return
}
func.func @iota(%n: index) {
  %columns = rlx.iota [%n, 8] axis = 1 : tensor<?x8xi32>
  return
}
func.func @kv_append(%cache: tensor<1x512x64xf32>, %row: tensor<1x1x64xf32>, %position: tensor<i32>) {
  %updated, %prefix = rlx.kv_append %cache, %row, %position axis = 1
      : tensor<1x512x64xf32>, tensor<1x1x64xf32>, tensor<i32>
      -> tensor<1x?x64xf32>
  return
}
func.func @lu(%a: tensor<5x3xf32>) {
  %lu, %p = rlx.lu %a : tensor<5x3xf32> -> tensor<5x3xf32>, tensor<3xi32>
  return
}
func.func @layer_norm_backward_gamma(%x: tensor<4x8xf32>, %dy: tensor<4x8xf32>) {
  %dg = rlx.layer_norm_backward_gamma %x, %dy eps = 1.0e-05
      : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<8xf32>
  return
}
func.func @layer_norm_backward_input(%x: tensor<4x8xf32>, %g: tensor<8xf32>, %dy: tensor<4x8xf32>) {
  %dx = rlx.layer_norm_backward_input %x, %g, %dy eps = 1.0e-05
      : tensor<4x8xf32>, tensor<8xf32>, tensor<4x8xf32> -> tensor<4x8xf32>
  return
}
func.func @layer_norm(%x: tensor<4x8xf32>, %g: tensor<8xf32>, %b: tensor<8xf32>) {
  %y = rlx.layer_norm %x, %g, %b axis = -1 eps = 1.0e-05
      : tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>
  return
}
func.func @log_eig(%x: tensor<2x4x4xf32>) {
  %y = rlx.log_eig %x eps = 1.0e-04 : tensor<2x4x4xf32> -> tensor<2x4x4xf32>
  return
}
func.func @lora_matmul(%x: tensor<5x8xf32>, %w: tensor<8x3xf32>, %a: tensor<8x2xf32>, %b: tensor<2x3xf32>) {
  %y = rlx.lora_matmul %x, %w, %a, %b scale = 0.5
      : tensor<5x8xf32>, tensor<8x3xf32>, tensor<8x2xf32>, tensor<2x3xf32>
      -> tensor<5x3xf32>
  return
}
func.func @matmul(%x: tensor<2x4x8xf32>, %w: tensor<8x3xf32>) {
  %y = rlx.matmul %x, %w : tensor<2x4x8xf32>, tensor<8x3xf32> -> tensor<2x4x3xf32>
  return
}
func.func @max_pool2d_backward(%x: tensor<1x3x8x8xf32>, %dy: tensor<1x3x4x4xf32>) {
  %dx = rlx.max_pool2d_backward %x, %dy kernel = [2, 2] stride = [2, 2]
      : tensor<1x3x8x8xf32>, tensor<1x3x4x4xf32> -> tensor<1x3x8x8xf32>
  return
}
func.func @narrow(%x: tensor<4x8xf32>) {
  %y = rlx.narrow %x axis = 1 window = [2, 3] : tensor<4x8xf32> -> tensor<4x3xf32>
  return
}
func.func @pad(%x: tensor<4x8xf32>) {
  %y = rlx.pad reflect %x low = [0, 2] high = [0, 1]
      : tensor<4x8xf32> -> tensor<4x11xf32>
  return
}
func.func @param() {
  %w = rlx.param "wte.weight" : tensor<50257x768xf32>
  return
}
func.func @permute(%x: tensor<8xf32>) {
  %y = rlx.permute %x sources = [-1, 0, 1] : tensor<8xf32> -> tensor<8xf32>
  return
}
func.func @pool(%x: tensor<1x3x8x8xf32>) {
  %y = rlx.pool %x kind = max kernel = [2, 2] stride = [2, 2]
      : tensor<1x3x8x8xf32> -> tensor<1x3x4x4xf32>
  return
}
func.func @qr(%a: tensor<5x3xf32>) {
  %f, %taus = rlx.qr %a : tensor<5x3xf32> -> tensor<5x3xf32>, tensor<3xf32>
  return
}
func.func @rms_norm_backward_beta(%dy: tensor<4x8xf32>) {
  %db = rlx.rms_norm_backward_beta %dy : tensor<4x8xf32> -> tensor<8xf32>
  return
}
func.func @rms_norm_backward_gamma(%x: tensor<4x8xf32>, %dy: tensor<4x8xf32>) {
  %dg = rlx.rms_norm_backward_gamma %x, %dy eps = 1.0e-05
      : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<8xf32>
  return
}
func.func @rms_norm_backward_input(%x: tensor<4x8xf32>, %g: tensor<8xf32>, %dy: tensor<4x8xf32>) {
  %dx = rlx.rms_norm_backward_input %x, %g, %dy eps = 1.0e-05
      : tensor<4x8xf32>, tensor<8xf32>, tensor<4x8xf32> -> tensor<4x8xf32>
  return
}
func.func @rms_norm(%x: tensor<4x8xf32>, %g: tensor<8xf32>) {
  %y = rlx.rms_norm %x, %g eps = 1.0e-06 : tensor<4x8xf32>, tensor<8xf32>
  return
}
func.func @rank() {
  %me = rlx.rank count = 4 : tensor<i32>
  return
}
func.func @re_eig(%x: tensor<2x4x4xf32>) {
  %y = rlx.re_eig %x eps = 1.0e-04 : tensor<2x4x4xf32> -> tensor<2x4x4xf32>
  return
}
func.func @reduce(%x: tensor<4x8xf32>) {
  %y = rlx.reduce max %x axes = [1] keep_dim : tensor<4x8xf32> -> tensor<4x1xf32>
  return
}
func.func @reduce_scatter(%x: tensor<8xf32>) {
  %y = rlx.reduce_scatter %x kind = sum axis = 0 ranks = [0, 1] group_size = 2
      : tensor<8xf32> -> tensor<4xf32>
  return
}
func.func @reduce_window(%x: tensor<9xf32>) {
  %y = rlx.reduce_window %x kind = sum window = [3] stride = [2] dilation = [1]
      : tensor<9xf32> -> tensor<4xf32>
  return
}
func.func @relu_backward(%x: tensor<8xf32>, %dy: tensor<8xf32>) {
  %dx = rlx.relu_backward %x, %dy : tensor<8xf32>, tensor<8xf32> -> tensor<8xf32>
  return
}
func.func @reshape(%x: tensor<?x768xf32>, %n: index) {
  %y = rlx.reshape %x to [%n, 12, 64] : tensor<?x768xf32> -> tensor<?x12x64xf32>
  return
}
func.func @residual_layer_norm(%x: tensor<4x8xf32>, %r: tensor<4x8xf32>, %g: tensor<8xf32>, %b: tensor<8xf32>) {
  %y = rlx.residual_layer_norm %x, %r, %g, %b eps = 1.0e-05
      : tensor<4x8xf32>, tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32> -> tensor<4x8xf32>
  return
}
func.func @residual_rms_norm(%x: tensor<4x8xf32>, %r: tensor<4x8xf32>, %g: tensor<8xf32>, %b: tensor<8xf32>) {
  %y = rlx.residual_rms_norm %x, %r, %g, %b eps = 1.0e-05
      : tensor<4x8xf32>, tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32> -> tensor<4x8xf32>
  return
}
func.func @resize_nearest_2x(%x: tensor<1x3x4x5xf32>) {
  %y = rlx.resize_nearest_2x %x : tensor<1x3x4x5xf32> -> tensor<1x3x8x10xf32>
  return
}
func.func @reverse(%x: tensor<4x8xf32>) {
  %y = rlx.reverse %x axes = [0] : tensor<4x8xf32>
  return
}
func.func @roll(%x: tensor<4x8xf32>) {
  %y = rlx.roll %x shifts = [-3] dims = [1] : tensor<4x8xf32> -> tensor<4x8xf32>
  return
}
func.func @rope_backward(%x: tensor<1x5x16xf32>, %cos: tensor<5x2xf32>, %sin: tensor<5x2xf32>) {
  %y = rlx.rope_backward %x, %cos, %sin head_dim = 8 n_rot = 4 style = neox
      : tensor<1x5x16xf32>, tensor<5x2xf32>, tensor<5x2xf32> -> tensor<1x5x16xf32>
  return
}
func.func @rope(%x: tensor<1x5x16xf32>, %cos: tensor<5x2xf32>, %sin: tensor<5x2xf32>) {
  %y = rlx.rope %x, %cos, %sin head_dim = 8 n_rot = 4 style = neox
      : tensor<1x5x16xf32>, tensor<5x2xf32>, tensor<5x2xf32> -> tensor<1x5x16xf32>
  return
}
func.func @svd(%a: tensor<5x3xf32>) {
  %u, %s, %vh = rlx.svd %a
      : tensor<5x3xf32> -> tensor<5x3xf32>, tensor<3xf32>, tensor<3x3xf32>
  return
}
func.func @scaled_dequantize(%codes: tensor<4x40xui8>, %scales: tensor<4x2xui8>) {
  %y = rlx.scaled_dequantize %codes, %scales format = f4e2m1 layout = mx
      : tensor<4x40xui8>, tensor<4x2xui8> -> tensor<4x40xf32>
  return
}
func.func @scaled_grouped_matmul(%x: tensor<5x8xui8>, %w: tensor<4x3x8xui8>, %xs: tensor<f32>, %ws: tensor<f32>, %e: tensor<5xi32>) {
  %y = rlx.scaled_grouped_matmul %x, %w, %xs, %ws, %e
      lhs_format = f8e4m3 rhs_format = f8e5m2 layout = per_tensor
      : tensor<5x8xui8>, tensor<4x3x8xui8>, tensor<f32>, tensor<f32>, tensor<5xi32>
      -> tensor<5x3xf32>
  return
}
func.func @scan_backward(%c0: tensor<f32>, %cs: tensor<3xf32>, %dy: tensor<f32>, %x: tensor<3xf32>) {
  %dc = rlx.scan_backward %c0, %cs, %dy xs(%x : tensor<3xf32>)
      : tensor<f32>, tensor<3xf32>, tensor<f32> -> tensor<f32> {
  ^bb0(%c: tensor<f32>, %xt: tensor<f32>, %g: tensor<f32>):
    rlx.yield %g, %g : tensor<f32>, tensor<f32>
  }
  return
}
func.func @scan_backward_xs(%c0: tensor<f32>, %cs: tensor<3xf32>, %dy: tensor<f32>, %x: tensor<3xf32>) {
  %dx = rlx.scan_backward_xs %c0, %cs, %dy xs(%x : tensor<3xf32>) xs_idx = 0
      : tensor<f32>, tensor<3xf32>, tensor<f32> -> tensor<3xf32> {
  ^bb0(%c: tensor<f32>, %xt: tensor<f32>, %g: tensor<f32>):
    rlx.yield %g, %g : tensor<f32>, tensor<f32>
  }
  return
}
func.func @scan(%zero: tensor<8xf32>, %x: tensor<3x8xf32>) {
  %sum, %sums = rlx.scan inits(%zero : tensor<8xf32>) xs(%x : tensor<3x8xf32>)
      length = [3] save_trajectory = [true] -> tensor<8xf32>, tensor<3x8xf32> {
  ^bb0(%c: tensor<8xf32>, %row: tensor<8xf32>):
    %next = rlx.binary add %c, %row : tensor<8xf32>, tensor<8xf32> -> tensor<8xf32>
    rlx.yield %next : tensor<8xf32>
  }
  return
}
func.func @scatter_add(%rows: tensor<5x8xf32>, %ids: tensor<5xi32>) {
  %y = rlx.scatter_add %rows, %ids axis = 0 size = [100]
      : tensor<5x8xf32>, tensor<5xi32> -> tensor<100x8xf32>
  return
}
func.func @scatter(%x: tensor<100x8xf32>, %ids: tensor<5xi32>, %rows: tensor<5x8xf32>) {
  %y = rlx.scatter %x, %ids, %rows kind = max axis = 0
      : tensor<100x8xf32>, tensor<5xi32>, tensor<5x8xf32> -> tensor<100x8xf32>
  return
}
func.func @slice(%x: tensor<8xf32>) {
  %y = rlx.slice %x axis = 0 window = [7, 3] step = -2
      : tensor<8xf32> -> tensor<3xf32>
  return
}
func.func @softmax_cross_entropy_backward(%z: tensor<4x8xf32>, %labels: tensor<4xi32>, %dy: tensor<4xf32>) {
  %dz = rlx.softmax_cross_entropy_backward %z, %labels, %dy
      : tensor<4x8xf32>, tensor<4xi32>, tensor<4xf32> -> tensor<4x8xf32>
  return
}
func.func @softmax_cross_entropy(%z: tensor<4x8xf32>, %t: tensor<4x8xf32>) {
  %loss = rlx.softmax_cross_entropy %z, %t
      : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<4xf32>
  return
}
func.func @softmax_cross_entropy_with_logits(%z: tensor<4x8xf32>, %labels: tensor<4xi32>) {
  %loss = rlx.softmax_cross_entropy_with_logits %z, %labels
      : tensor<4x8xf32>, tensor<4xi32> -> tensor<4xf32>
  return
}
func.func @softmax(%scores: tensor<?x128xf32>) {
  %p = rlx.softmax %scores axis = 1 : tensor<?x128xf32>
  return
}
func.func @sort(%x: tensor<8xf32>, %positions: tensor<8xi32>) {
  %sorted, %order = rlx.sort %x, %positions axis = 0
      : tensor<8xf32>, tensor<8xi32> -> tensor<8xf32>, tensor<8xi32>
  return
}
func.func @spline_activation_backward_coeff(%x: tensor<4x8xf32>, %dy: tensor<4x8xf32>) {
  %dw = rlx.spline_activation_backward_coeff %x, %dy
      num_basis = 5 grid_min = -1.0 grid_max = 1.0
      : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<8x5xf32>
  return
}
func.func @spline_activation_backward_x(%x: tensor<4x8xf32>, %w: tensor<8x5xf32>, %dy: tensor<4x8xf32>) {
  %dx = rlx.spline_activation_backward_x %x, %w, %dy
      num_basis = 5 grid_min = -1.0 grid_max = 1.0
      : tensor<4x8xf32>, tensor<8x5xf32>, tensor<4x8xf32> -> tensor<4x8xf32>
  return
}
func.func @spline_activation(%x: tensor<4x8xf32>, %w: tensor<8x5xf32>) {
  %y = rlx.spline_activation %x, %w num_basis = 5 grid_min = -1.0 grid_max = 1.0
      : tensor<4x8xf32>, tensor<8x5xf32> -> tensor<4x8xf32>
  return
}
func.func @swiglu(%x: tensor<4x8xf32>) {
  %y = rlx.swiglu %x gate_first : tensor<4x8xf32> -> tensor<4x4xf32>
  return
}
func.func @synth_matmul_backward(%x: tensor<5x8xf32>, %i: tensor<3x2xui8>, %book: tensor<16x4xf32>, %dy: tensor<5x3xf32>) {
  %dbook = rlx.synth_matmul_backward %x, %i, %book, %dy wrt = codebook
      : tensor<5x8xf32>, tensor<3x2xui8>, tensor<16x4xf32>, tensor<5x3xf32>
      -> tensor<16x4xf32>
  return
}
func.func @synth_matmul(%x: tensor<5x8xf32>, %i: tensor<3x2xui8>, %book: tensor<16x4xf32>) {
  %y = rlx.synth_matmul %x, %i, %book
      : tensor<5x8xf32>, tensor<3x2xui8>, tensor<16x4xf32> -> tensor<5x3xf32>
  return
}
func.func @synth_reconstruct(%i: tensor<3x2xui8>, %book: tensor<16x4xf32>) {
  %w = rlx.synth_reconstruct %i, %book : tensor<3x2xui8>, tensor<16x4xf32> -> tensor<3x8xf32>
  return
}
func.func @tile(%x: tensor<4x8xf32>) {
  %y = rlx.tile %x reps = [2, 1] : tensor<4x8xf32> -> tensor<8x8xf32>
  return
}
func.func @to_index(%position: tensor<i32>) {
  %start = rlx.to_index %position : tensor<i32>
  return
}
func.func @transpose(%x: tensor<4x8xf32>) {
  %y = rlx.transpose %x perm = [1, 0] : tensor<4x8xf32> -> tensor<8x4xf32>
  return
}
func.func @triangular_solve(%a: tensor<4x4xf32>, %b: tensor<4x2xf32>) {
  %x = rlx.triangular_solve %a, %b upper
      : tensor<4x4xf32>, tensor<4x2xf32> -> tensor<4x2xf32>
  return
}
func.func @trilu(%x: tensor<4x8xf32>) {
  %y = rlx.trilu %x upper diagonal = 1 : tensor<4x8xf32> -> tensor<4x8xf32>
  return
}
func.func @unary(%x: tensor<4x8xf32>) {
  %y = rlx.unary exp %x : tensor<4x8xf32>
  return
}
func.func @update_slice(%x: tensor<8x4xf32>, %block: tensor<2x4xf32>, %i: index) {
  %y = rlx.update_slice %x, %block at [%i, 0] : tensor<8x4xf32>, tensor<2x4xf32>
  return
}
func.func @where(%m: tensor<8xi1>, %x: tensor<4x8xf32>, %zero: tensor<f32>) {
  %y = rlx.where %m, %x, %zero
      : tensor<8xi1>, tensor<4x8xf32>, tensor<f32> -> tensor<4x8xf32>
  return
}
func.func @while(%x: tensor<f32>, %limit: tensor<f32>) {
  %y = rlx.while %x max_iterations = 4 : tensor<f32> -> tensor<f32> cond {
  ^bb0(%c: tensor<f32>):
    %p = rlx.compare lt %c, %limit : tensor<f32>, tensor<f32> -> tensor<i1>
    rlx.yield %p : tensor<i1>
  } body {
  ^bb0(%c: tensor<f32>):
    %next = rlx.unary exp %c : tensor<f32>
    rlx.yield %next : tensor<f32>
  }
  return
}
