#ifndef RLX_DIALECT_TORCH_TORCH_H
#define RLX_DIALECT_TORCH_TORCH_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "rlx/Dialect/Torch/TorchDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "rlx/Dialect/Torch/TorchTypes.h.inc"

#define GET_OP_CLASSES
#include "rlx/Dialect/Torch/TorchOps.h.inc"

#endif // RLX_DIALECT_TORCH_TORCH_H
