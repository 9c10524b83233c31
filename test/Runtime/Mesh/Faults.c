// A board that triples four floats, and the kernel `test.copy`, with faults.
//
// RLX_TEST_FAULT is `RANK KIND WHEN`. `kill` and `stop` come WHEN microseconds
// after this is loaded; `error` and `shape` at the board's call number WHEN.

#include "rlx-c/Board.h"
#include "rlx-c/Kernels.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kElems = 4 };

static const char *kind = "";
static long when;

static int isFault(const char *name) { return strstr(kind, name) != NULL; }

/// The file `fault` tells when it happened.
static void mark(void) { close(creat("fault", S_IRUSR)); }

static void *signalLater(void *unused) {
  usleep((useconds_t)when);
  mark();
  kill(getpid(), isFault("kill") ? SIGKILL : SIGSTOP);
  return NULL;
}

__attribute__((constructor)) static void readFault(void) {
  const char *text = getenv("RLX_TEST_FAULT"),
             *rank = getenv("OMPI_COMM_WORLD_RANK");
  if (!text || !rank || strtol(text, NULL, 10) != strtol(rank, NULL, 10))
    return;
  kind = text;
  when = strtol(strrchr(text, ' '), NULL, 10);
  pthread_t thread;
  if (isFault("kill") || isFault("stop"))
    pthread_create(&thread, NULL, signalLater, NULL);
}

static const char *openBoard(void **board) {
  return isFault("unplugged") ? "it is unplugged" : NULL;
}

static const char *getStageId(void *board) {
  return isFault("bitstream") ? "a-different-bitstream" : "triple4";
}

static const char *execute(void *board, const void *input, const void **output,
                           size_t *count) {
  static float results[kElems];
  static long calls;
  for (int i = 0; i < kElems; ++i)
    results[i] = 3 * ((const float *)input)[i];
  // So that the stream outlasts any fault's delay.
  if (getenv("RLX_TEST_FAULT"))
    usleep(10000);
  int isDue = calls++ == when;
  if (isDue && (isFault("shape") || isFault("error")))
    mark();
  *output = results;
  *count = isDue && isFault("shape") ? kElems - 1 : kElems;
  return isDue && isFault("error") ? "it has overheated" : NULL;
}

static void closeBoard(void *board) {}

const RlxBoardDriver *rlxGetBoardDriver(void) {
  static const RlxBoardDriver driver = {
      RLX_BOARD_VERSION, {"triple4", kElems, kElems, "f32", NULL},
      openBoard,         getStageId,
      execute,           closeBoard};
  return &driver;
}

static const char *copy(const RlxKernelCall *call) {
  for (int i = 0; i < kElems; ++i)
    ((float *)call->results[0].data)[i] = ((float *)call->operands[0].data)[i];
  return NULL;
}

const RlxKernelLibrary *rlxGetKernelLibrary(void) {
  static const RlxKernel kernels[] = {{"test.copy", copy}};
  static const RlxKernelLibrary library = {RLX_KERNELS_VERSION, kernels, 1};
  return &library;
}
