#ifndef RLX_COMPILER_OPT_H
#define RLX_COMPILER_OPT_H

namespace mlir::rlx {

/// The whole of `rlx-opt`, which so needs no MLIR besides this library's.
int runOpt(int argc, char **argv);

} // namespace mlir::rlx

#endif // RLX_COMPILER_OPT_H
