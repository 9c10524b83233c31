#ifndef RLX_C_BOARD_H
#define RLX_C_BOARD_H

// What a shared library exports to drive a fixed-function board. It needs
// nothing else of RLX, and links to nothing. docs/mesh.md is the guide.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using): this is C.

#define RLX_BOARD_VERSION 1

/// The one datapath that a board is meant to have.
typedef struct RlxBoardDescriptor {
  /// A label, which is compared exactly.
  const char *stageId;
  size_t inputElems, outputElems;
  /// Of both, as MLIR spells it, like `f32` or `i8`.
  const char *dtype;
  /// NULL, or the text of a target file that a function must be legal for.
  const char *target;
} RlxBoardDescriptor;

/// Runs one activation. It points `*output` at `*outputElems` elements, which
/// stay the board's and valid until its next call, and returns NULL. Or it
/// returns why not, which the runtime copies at once.
typedef const char *(*RlxBoardExecute)(void *board, const void *input,
                                       const void **output,
                                       size_t *outputElems);

/// Its functions are called on one thread at a time.
typedef struct RlxBoardDriver {
  /// RLX_BOARD_VERSION.
  uint32_t version;
  RlxBoardDescriptor descriptor;
  /// Sets `*board` and returns NULL, or returns why not.
  const char *(*open)(void **board);
  /// The id of what the hardware is loaded with now.
  const char *(*getStageId)(void *board);
  RlxBoardExecute execute;
  void (*close)(void *board);
} RlxBoardDriver;

// NOLINTEND(modernize-use-using)

/// The library defines this. What it returns must last as long as the library.
__attribute__((visibility("default"))) const RlxBoardDriver *
rlxGetBoardDriver(void);

#ifdef __cplusplus
}
#endif

#endif // RLX_C_BOARD_H
