#ifndef RLX_DIALECT_TORCH_TMTENSOR_H
#define RLX_DIALECT_TORCH_TMTENSOR_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"

#include "rlx/Dialect/Torch/TMTensorDialect.h.inc"

#define GET_OP_CLASSES
#include "rlx/Dialect/Torch/TMTensorOps.h.inc"

#endif // RLX_DIALECT_TORCH_TMTENSOR_H
