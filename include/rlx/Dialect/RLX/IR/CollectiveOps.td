#ifndef RLX_DIALECT_RLX_IR_COLLECTIVEOPS_TD
#define RLX_DIALECT_RLX_IR_COLLECTIVEOPS_TD

// A program with these ops runs on every rank of a job. They are pure, since
// all ranks run the same code, and so drop, merge and move the same ones.

include "rlx/Dialect/RLX/IR/ReductionOps.td"

def RLX_RankOp : RLX_Op<"rank", [Pure]> {
  let summary = "The number of the rank that runs it";
  let description = [{
    It counts from 0, and the job has `count` ranks. Like a weight, it is known
    when the program is loaded.

    ```mlir
    %me = rlx.rank count = 4 : tensor<i32>
    ```
  }];
  let arguments = (ins RLX_CountAttr:$count);
  let results = (outs 0DTensorOf<[I32]>:$result);
  let assemblyFormat = "`count` `=` $count attr-dict `:` type($result)";
}

class RLX_GroupOp<string mnemonic, dag args, list<Trait> traits = []>
    : RLX_KeywordOp<mnemonic, !con(args,
        (ins DenseI64ArrayAttr:$ranks, RLX_CountAttr:$group_size)),
        (outs RLX_Tensor:$result), traits>;

def RLX_AllGatherOp : RLX_GroupOp<"all_gather",
    (ins RLX_Tensor:$input, RLX_IntAttr:$axis)> {
  let summary = "Concatenates the inputs of a group of ranks";
  let description = [{
    Each run of `group_size` entries of `ranks` is a group, in that order. Its
    members' inputs have one shape.

    - (C1) `ranks` has each rank of the job once.
    - (C2) `group_size` divides their number.
    - (C3) `-rank(input) <= axis < rank(input)`.

    ```mlir
    %y = rlx.all_gather %x axis = 1 ranks = [0, 2, 1, 3] group_size = 2
        : tensor<4x8xf32> -> tensor<4x16xf32>
    ```
  }];
}

def RLX_AllReduceOp : RLX_GroupOp<"all_reduce",
    (ins RLX_Tensor:$input, RLX_ReduceKind:$kind), [RLX_KindOpInterface]> {
  let summary = "Combines the inputs of a group of ranks";
  let description = [{
    The groups are as in `all_gather`, and the kinds as in `reduce`. All members
    of a group get the same bits.

    - (C1, C2) As in `all_gather`.

    ```mlir
    %y = rlx.all_reduce %x kind = sum ranks = [0, 1] group_size = 2
        : tensor<8xf32> -> tensor<8xf32>
    ```
  }];
}

def RLX_ReduceScatterOp : RLX_GroupOp<"reduce_scatter",
    (ins RLX_Tensor:$input, RLX_ReduceKind:$kind, RLX_IntAttr:$axis),
    [RLX_KindOpInterface]> {
  let summary = "Gives each rank its part of an `all_reduce`";
  let description = [{
    Member `i` of a group gets part `i` of `group_size` equal ones along `axis`.

    - (C1, C2) As in `all_gather`.
    - (C3) `group_size` divides the extent of `axis`.

    ```mlir
    %y = rlx.reduce_scatter %x kind = sum axis = 0 ranks = [0, 1] group_size = 2
        : tensor<8xf32> -> tensor<4xf32>
    ```
  }];
}

def RLX_BroadcastOp : RLX_GroupOp<"broadcast", (ins RLX_Tensor:$input)> {
  let summary = "Gives each rank the input of the first of its group";
  let description = [{
    The groups are as in `all_gather`.

    - (C1, C2) As in `all_gather`.

    ```mlir
    %y = rlx.broadcast %x ranks = [2, 0, 1] group_size = 3
        : tensor<8xf32> -> tensor<8xf32>
    ```
  }];
}

def RLX_AllToAllOp : RLX_GroupOp<"all_to_all", (ins RLX_Tensor:$input,
    RLX_IntAttr:$split_axis, RLX_IntAttr:$concat_axis)> {
  let summary = "Trades equal parts within a group of ranks";
  let description = [{
    Each input is cut into `group_size` parts along `split_axis`. Member `i` of a
    group gets part `i` of each member, joined along `concat_axis`.

    - (C1, C2) As in `all_gather`.
    - (C3) `group_size` divides the extent of `split_axis`.

    ```mlir
    %y = rlx.all_to_all %x split_axis = 1 concat_axis = 0 ranks = [0, 1] group_size = 2
        : tensor<4x8xf32> -> tensor<8x4xf32>
    ```
  }];
}

def RLX_PermuteOp : RLX_KeywordOp<"permute",
    (ins RLX_Tensor:$input, DenseI64ArrayAttr:$sources),
    (outs RLX_Tensor:$result)> {
  let summary = "Gives each rank the input of another";
  let description = [{
    Rank `r` gets the input of rank `sources[r]`, or zeros if that is -1.

    - (C1) `sources` has an entry for each rank, which is a rank or -1.

    ```mlir
    %y = rlx.permute %x sources = [-1, 0, 1] : tensor<8xf32> -> tensor<8xf32>
    ```
  }];
}

#endif // RLX_DIALECT_RLX_IR_COLLECTIVEOPS_TD
