// RUN: rlx-run %s --input="1x1x1x2xf32=3 5" --expected_output="1x1x2x6xf32=3 3 3 5 5 5 3 3 3 5 5 5"

// The sizes follow from the scales.
func.func @main(%x: !torch.vtensor<[1,1,1,2],f32>) -> !torch.vtensor<[1,1,2,6],f32> {
  %none = torch.constant.none
  %two = torch.constant.float 2.0
  %three = torch.constant.float 3.0
  %scales = torch.prim.ListConstruct %two, %three : (!torch.float, !torch.float) -> !torch.list<float>
  %y = torch.aten.upsample_nearest2d.vec %x, %none, %scales
      : !torch.vtensor<[1,1,1,2],f32>, !torch.none, !torch.list<float> -> !torch.vtensor<[1,1,2,6],f32>
  return %y : !torch.vtensor<[1,1,2,6],f32>
}
