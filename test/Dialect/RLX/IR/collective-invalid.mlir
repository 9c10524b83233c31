// RUN: rlx-opt %s --split-input-file --verify-diagnostics

func.func @all_gather_c1_repeat(%x: tensor<6xf32>) {
  // expected-error @below {{expected `ranks` to have each rank once, from 0 on}}
  %0 = rlx.all_gather %x axis = 0 ranks = [0, 0] group_size = 2
      : tensor<6xf32> -> tensor<12xf32>
  return
}

// -----

func.func @all_reduce_c2_groups(%x: tensor<6xf32>) {
  // expected-error @below {{cannot put 3 ranks in groups of 2}}
  %0 = rlx.all_reduce %x kind = sum ranks = [0, 1, 2] group_size = 2
      : tensor<6xf32> -> tensor<6xf32>
  return
}

// -----

func.func @all_gather_c3_axis(%x: tensor<6xf32>) {
  // expected-error @below {{axis 1 is out of range for rank 1}}
  %0 = rlx.all_gather %x axis = 1 ranks = [0, 1] group_size = 2
      : tensor<6xf32> -> tensor<12xf32>
  return
}

// -----

func.func @reduce_scatter_c3_extent(%x: tensor<6xf32>) {
  // expected-error @below {{cannot split an extent of 6 over 4 ranks}}
  %0 = rlx.reduce_scatter %x kind = sum axis = 0 ranks = [0, 1, 2, 3] group_size = 4
      : tensor<6xf32> -> tensor<1xf32>
  return
}

// -----

func.func @all_to_all_c3_extent(%x: tensor<6xf32>) {
  // expected-error @below {{cannot split an extent of 6 over 4 ranks}}
  %0 = rlx.all_to_all %x split_axis = 0 concat_axis = 0 ranks = [0, 1, 2, 3] group_size = 4
      : tensor<6xf32> -> tensor<4xf32>
  return
}

// -----

func.func @broadcast_c1_gap(%x: tensor<6xf32>) {
  // expected-error @below {{expected `ranks` to have each rank once, from 0 on}}
  %0 = rlx.broadcast %x ranks = [0, 2] group_size = 2
      : tensor<6xf32> -> tensor<6xf32>
  return
}

// -----

func.func @permute_c1_source(%x: tensor<6xf32>) {
  // expected-error @below {{expected `sources` to have a rank or -1 for each rank}}
  %0 = rlx.permute %x sources = [2, 0]
      : tensor<6xf32> -> tensor<6xf32>
  return
}
