#ifndef RLX_LIB_CODEGEN_CPU_ROUTINES_INTERFACE_H
#define RLX_LIB_CODEGEN_CPU_ROUTINES_INTERFACE_H

// What a kernel of `rlx_exec.routine` passes to the function that it calls.
// Each field has 64 bits.

#include "rlx/Runtime/ABI.h"

/// The function is named by this, the routine's name, and `_f32` or `_f64`.
#define RLX_ROUTINE_PREFIX "rlx_routine_"

struct RlxRoutineOperand {
  void *data;
  int64_t batch, rows, columns;
};

struct RlxRoutineCall {
  RlxContext *context;
  /// The inputs, and then the outputs.
  const RlxRoutineOperand *operands;
  /// One that the program does not use for any temporary of its own.
  int64_t slot;
  /// The op's, and then zeros.
  int64_t options[2];
};

#endif // RLX_LIB_CODEGEN_CPU_ROUTINES_INTERFACE_H
