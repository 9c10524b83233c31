#ifndef RLX_C_RUNTIME_H
#define RLX_C_RUNTIME_H

// Loads and runs compiled programs. This is libRLXRuntime.so, which has no
// compiler and no LLVM in it.
//
// These rules hold for the whole C API:
//
// - Nothing prints, exits or throws. A function that can fail returns NULL, or
//   an error that the caller must destroy. It then sets its `out` to NULL.
// - Each handle has one owner, who destroys it once. Destroying NULL does
//   nothing. Arguments are borrowed: what a callee keeps, it keeps by a
//   reference of its own, so handles may be destroyed in any order.
// - Any number of threads may use a handle at once through `const` pointers.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RLX_API __attribute__((visibility("default")))

// NOLINTBEGIN(modernize-use-using): this is C.
typedef struct RlxError RlxError;
typedef struct RlxArray RlxArray;
typedef struct RlxVector RlxVector;
typedef struct RlxLoader RlxLoader;
typedef struct RlxProgram RlxProgram;
typedef struct RlxState RlxState;
typedef struct RlxThread RlxThread;
struct RlxBuffer;
struct RlxContext;

/// An extent that is known only in a call.
#define RLX_DYNAMIC (-1)

/// A tensor's type. One that RLX returns is valid as long as what it is of.
typedef struct RlxType {
  /// As MLIR spells it: `i1`, `i32`, `ui8`, `f32`, `bf16`, `complex<f32>`, ...
  const char *element;
  size_t rank;
  const int64_t *shape;
} RlxType;

/// Whose memory an array is in, by DLPack's numbers.
typedef enum RlxPlace { RLX_HOST = 1, RLX_CUDA = 2, RLX_ROCM = 10 } RlxPlace;

/// A queue of work on one of the visible GPUs.
typedef struct RlxStream {
  RlxPlace place;
  int gpu;
  /// A `CUstream` or a `hipStream_t`. NULL is the default stream.
  void *handle;
} RlxStream;

typedef enum RlxProgramKind {
  /// Or any other file, which the compiler refuses by name.
  RLX_MLIR,
  RLX_NATIVE_ARTIFACT,
  /// Its loader needs `rlxLoaderSetInterpreter`.
  RLX_INTERPRETED_ARTIFACT,
  /// JAX turns these two into MLIR.
  RLX_PORTABLE_STABLEHLO,
  RLX_JAX_EXPORT
} RlxProgramKind;

/// Called once, on any thread, when nothing uses `payload` any more.
typedef void (*RlxDestructor)(void *payload);

/// Is told of what is suspect but allowed, such as tensors that bind nothing.
/// It returns NULL to go on, or the reason why loading fails.
typedef const char *(*RlxWarningHandler)(const char *message, void *payload);

/// The type of `rlxInterpret`, of Compiler.h.
typedef void (*RlxInterpreter)(const void *code, size_t size,
                               struct RlxContext *context,
                               const struct RlxBuffer *buffers);
// NOLINTEND(modernize-use-using)

//===----------------------------------------------------------------------===//
// Errors. The strings are valid as long as the error.
//===----------------------------------------------------------------------===//

/// The caller's label for the call that failed, or else the function's name.
RLX_API const char *rlxErrorGetOperation(const RlxError *error);
RLX_API const char *rlxErrorGetDescription(const RlxError *error);
RLX_API void rlxErrorDestroy(RlxError *error);

//===----------------------------------------------------------------------===//
// Arrays. The elements are row-major, and a boolean is a byte of 0 or 1.
//===----------------------------------------------------------------------===//

/// Copies the elements at `data`, or makes zeros if that is NULL.
RLX_API RlxError *rlxArrayCreate(RlxType type, const void *data,
                                 RlxArray **out);
/// Uses the elements at `data` where they are. If `isWritable` is 0 they are
/// never written: donating the array copies it. `destructor` may be NULL, and
/// is called even if this fails.
RLX_API RlxError *rlxArrayWrap(RlxType type, void *data, int isWritable,
                               RlxDestructor destructor, void *payload,
                               RlxArray **out);
/// Likewise for a GPU's memory, which is writable. Only a program on that GPU
/// takes it, as an input or a parameter. A call starts after all that `stream`
/// has been given by then. It returns when its results are ready, on the GPU.
RLX_API RlxError *rlxArrayWrapOnStream(RlxType type, RlxStream stream,
                                       void *data, RlxDestructor destructor,
                                       void *payload, RlxArray **out);
/// The same, for the default stream of GPU 0.
RLX_API RlxError *rlxArrayWrapOnGpu(RlxType type, RlxPlace place, void *data,
                                    RlxDestructor destructor, void *payload,
                                    RlxArray **out);
/// Gives another handle of an array on a GPU, for work that you queue in
/// `stream`. Destroy it after you have queued the last, and before the stream.
/// A later call may then use the memory, once that work is done. The memory of
/// a result whose data you get without this is freed instead, which is slower.
RLX_API RlxError *rlxArrayUseOnStream(const RlxArray *array, void *stream,
                                      RlxArray **out);
RLX_API void rlxArrayDestroy(RlxArray *array);

/// For NULL the element type is NULL.
RLX_API RlxType rlxArrayGetType(const RlxArray *array);
RLX_API RlxPlace rlxArrayGetPlace(const RlxArray *array);
/// The number of its GPU; 0 on the host.
RLX_API int rlxArrayGetGpu(const RlxArray *array);
/// A negative axis counts from the end. Fails if the extent is dynamic.
RLX_API RlxError *rlxArrayGetExtent(const RlxArray *array, int64_t axis,
                                    int64_t *out);
/// Valid as long as `array`. Fails for a builder's placeholder.
RLX_API RlxError *rlxArrayGetData(const RlxArray *array, void **out);

//===----------------------------------------------------------------------===//
// Vectors of arrays. A vector shares its arrays' elements; it copies none.
//===----------------------------------------------------------------------===//

/// These replace the contents of `*vector`, which they allocate if it is NULL.
/// A failure leaves it as it was.
RLX_API RlxError *rlxVectorSetValue(RlxVector **vector, const RlxArray *array);
RLX_API RlxError *rlxVectorSetList(RlxVector **vector, RlxArray *const *arrays,
                                   size_t count);
/// Fails if `vector` has not been allocated.
RLX_API RlxError *rlxVectorAppend(RlxVector *vector, const RlxArray *array);
RLX_API void rlxVectorDestroy(RlxVector *vector);

RLX_API size_t rlxVectorGetSize(const RlxVector *vector);
/// Gives a new handle, which the caller destroys.
RLX_API RlxError *rlxVectorGet(const RlxVector *vector, size_t index,
                               RlxArray **out);

//===----------------------------------------------------------------------===//
// Loading. An artifact is native code: trust it as you would a shared library.
//===----------------------------------------------------------------------===//

/// The chip of the default GPU at `place`, such as "sm_90" or "gfx942".
/// NULL if there is no such GPU or no driver. The string is never freed.
RLX_API const char *rlxGetGpuChip(RlxPlace place);

/// What the file called `name`, which may be NULL, with the `size` bytes at
/// `data` is meant to be. It may still be damaged.
RLX_API RlxProgramKind rlxIdentifyProgram(const char *name, const void *data,
                                          size_t size);

/// Loads a library of Device.h, for all programs that are loaded from then on.
RLX_API RlxError *rlxLoadDeviceDriver(const char *path);

/// A loader holds what programs are loaded with. NULL if memory has run out.
RLX_API RlxLoader *rlxLoaderCreate(void);
RLX_API void rlxLoaderDestroy(RlxLoader *loader);

/// Opens a safetensors file, whose tensors bind weights and arguments by name.
/// A program reads them as it is loaded, and fails to load if the file has been
/// written to since this call.
RLX_API RlxError *rlxLoaderAddParameterFile(RlxLoader *loader,
                                            const char *path);
/// Likewise for a file that was found beside an artifact, and not asked for. A
/// program with no weights ignores it, and one that was written with other
/// weights fails to load.
RLX_API RlxError *rlxLoaderSetOwnWeightsFile(RlxLoader *loader,
                                             const char *path);
/// Binds one array. A program keeps the values that it has at load.
RLX_API RlxError *rlxLoaderAddParameter(RlxLoader *loader, const char *name,
                                        const RlxArray *array);
/// Likewise, with the promise that it does not change while a program has it.
/// Calls then read it where it is, which saves a copy.
RLX_API RlxError *rlxLoaderAddFrozenParameter(RlxLoader *loader,
                                              const char *name,
                                              const RlxArray *array);
/// A program that packs a weight into the same bytes as `other` has done will
/// use those, and free its own. The loader does not keep `other` alive.
RLX_API RlxError *rlxLoaderShareWeights(RlxLoader *loader,
                                        const RlxProgram *other);
/// Without a handler, warnings are dropped.
RLX_API void rlxLoaderSetWarningHandler(RlxLoader *loader,
                                        RlxWarningHandler handler,
                                        void *payload);
/// Loads a library of Kernels.h.
RLX_API RlxError *rlxLoaderAddKernelLibrary(RlxLoader *loader,
                                            const char *path);
/// The default is the number of cores that the calling thread may use. Programs
/// share their threads if they are loaded with one count, and on the same set
/// of cores. A kernel that finds them busy runs on its caller's.
RLX_API RlxError *rlxLoaderSetThreads(RlxLoader *loader, int count);
/// Which of the visible GPUs a program is loaded on. By default the ranks of a
/// host take them in turn, and a process that is no rank takes GPU 0.
RLX_API void rlxLoaderSetGpu(RlxLoader *loader, int gpu);
/// What runs the artifacts of the target `interpreter`.
RLX_API void rlxLoaderSetInterpreter(RlxLoader *loader,
                                     RlxInterpreter interpreter);

/// Loads an artifact and prepares its weights. `loader` may be NULL.
RLX_API RlxError *rlxProgramLoad(const RlxLoader *loader, const char *path,
                                 RlxProgram **out);
/// Likewise, from a copy of `size` bytes.
RLX_API RlxError *rlxProgramLoadBytes(const RlxLoader *loader, const void *data,
                                      size_t size, RlxProgram **out);
RLX_API void rlxProgramDestroy(RlxProgram *program);

//===----------------------------------------------------------------------===//
// Running. The inputs are the arguments that no parameter binds. For an index
// out of range, a name or an element type is NULL.
//===----------------------------------------------------------------------===//

RLX_API size_t rlxProgramGetNumInputs(const RlxProgram *program);
RLX_API const char *rlxProgramGetInputName(const RlxProgram *program,
                                           size_t index);
RLX_API RlxType rlxProgramGetInputType(const RlxProgram *program, size_t index);
/// Whether a call may overwrite the input, and return a result in its memory.
RLX_API int rlxProgramIsInputDonated(const RlxProgram *program, size_t index);
RLX_API size_t rlxProgramGetNumResults(const RlxProgram *program);
RLX_API RlxType rlxProgramGetResultType(const RlxProgram *program,
                                        size_t index);

/// `inputs` may be NULL if there are none. The results outlive the program.
RLX_API RlxError *rlxProgramRun(const RlxProgram *program,
                                const RlxVector *inputs, RlxVector **out);
/// Likewise, but leaves each result in its array of `homes`, which has
/// `count` of them, unless that is NULL. Such an array is writable, has the
/// result's type, starts on a multiple of 64 bytes of the host's memory, and
/// overlaps no other array of the call.
RLX_API RlxError *rlxProgramRunInto(const RlxProgram *program,
                                    const RlxVector *inputs,
                                    RlxArray *const *homes, size_t count,
                                    RlxVector **out);

//===----------------------------------------------------------------------===//
// State: tensors that a program keeps from call to call, such as a cache. Each
// is an input, and one of the results is its next value.
//===----------------------------------------------------------------------===//

/// The result that is the input's next value, or -1 if the input is no state.
RLX_API int64_t rlxProgramGetNextValue(const RlxProgram *program, size_t index);

/// Makes one set of those tensors, with their first values. That of `NAME` is
/// the parameter `rlx_state:NAME`, which an export writes beside the weights.
/// All sets share the program's weights, and different ones may run at once.
RLX_API RlxError *rlxStateCreate(const RlxProgram *program, RlxState **out);
RLX_API void rlxStateDestroy(RlxState *state);
/// Gives the tensors their first values again.
RLX_API RlxError *rlxStateReset(RlxState *state);
/// Like `rlxProgramRun`, without the inputs and the results that are state. If
/// the call fails once it has begun, the state must be reset before the next.
RLX_API RlxError *rlxStateRun(RlxState *state, const RlxVector *inputs,
                              RlxVector **out);

//===----------------------------------------------------------------------===//
// Interrupting
//===----------------------------------------------------------------------===//

/// The calling thread's handle, which lasts as long as the thread.
RLX_API RlxThread *rlxGetThread(void);
/// While this is not 0, what the thread runs or loads fails, once its running
/// kernel has ended. A donated input may then be partly updated. Any thread may
/// call this, and so may a signal handler.
RLX_API void rlxThreadSetInterrupted(RlxThread *thread, int isInterrupted);

#ifdef __cplusplus
}
#endif

#endif // RLX_C_RUNTIME_H
