// RUN: rlx-opt %s --rlx-import --split-input-file --verify-diagnostics

!x = !torch.vtensor<[3],f32>
func.func @all_in_one_run(%x: !x) -> !x {
  // expected-error @below {{cannot import 'torch.aten.special_airy_ai': the op is not supported}}
  %0 = torch.aten.special_airy_ai %x : !x -> !x
  // expected-error @below {{cannot import 'torch.mine.op': the op is not supported}}
  %1 = torch.operator "torch.mine.op"(%0) : (!x) -> !x
  // expected-error @below {{cannot import 'torch.aten.exp': expected 1 operands, got 2}}
  %2 = torch.aten.exp %1, %1 : !x, !x -> !x
  %none = torch.constant.none
  // expected-error @below {{cannot import 'torch.aten.flip': expected a list for operand 1}}
  %3 = torch.aten.flip %2, %x : !x, !x -> !x
  // expected-error @below {{its operands give tensor<3xf32>, not !torch.vtensor<[4],f32>}}
  %4 = torch.aten.neg %3 : !x -> !torch.vtensor<[4],f32>
  // expected-error @below {{its results would not be reproducible; make them an input}}
  %5 = torch.aten.rand_like %4 : !torch.vtensor<[4],f32> -> !x
  return %5 : !x
}

// -----

// expected-error @below {{is not supported in a signature}}
func.func @unranked(%x: !torch.vtensor) -> !torch.vtensor {
  return %x : !torch.vtensor
}

// -----

func.func @elided() -> !torch.vtensor<[2],f32> {
  // expected-error @below {{the resource '__elided__' has no data; print the module without eliding large constants}}
  %0 = torch.vtensor.literal(dense_resource<__elided__> : tensor<2xf32>) : !torch.vtensor<[2],f32>
  return %0 : !torch.vtensor<[2],f32>
}

// -----

!x = !torch.vtensor<[3],f32>
!wide = !torch.vtensor<[5,3],f32>
func.func @source_of_higher_rank(%x: !x, %source: !wide) -> !x {
  %0 = torch.constant.int 0
  %1 = torch.constant.int 1
  // expected-error @below {{cannot expand rank 2 to rank 1}}
  %y = torch.aten.slice_scatter %x, %source, %0, %0, %1, %1 : !x, !wide, !torch.int, !torch.int, !torch.int, !torch.int -> !x
  return %y : !x
}
