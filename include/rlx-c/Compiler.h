#ifndef RLX_C_COMPILER_H
#define RLX_C_COMPILER_H

// Compiles MLIR to an artifact. This is libRLXCompiler.so, and the rules of
// Runtime.h hold.

#include "rlx-c/Board.h"
#include "rlx-c/Runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using): this is C.
typedef struct RlxCompiler RlxCompiler;
typedef struct RlxArtifact RlxArtifact;

/// A program that is to be split into stages. docs/mesh.md is the guide.
typedef struct RlxPartition {
  /// What diagnostics call the `size` bytes of MLIR at `source`.
  const char *sourceName;
  const void *source;
  size_t size;
  /// The op that each stage but the first starts at; or the stage of each op,
  /// which must never decrease. With neither, the stages are balanced.
  const int64_t *cuts;
  size_t numCuts;
  const int64_t *stageOfOp;
  size_t numOps;
} RlxPartition;
// NOLINTEND(modernize-use-using)

/// Whether the op of the `torch` dialect called `name`, like
/// `torch.aten.add.Tensor`, is imported.
RLX_API int rlxImportsTorchOp(const char *name);

/// Loads a plugin with custom ops, decompositions or back ends, for all that is
/// compiled from then on. Nothing may be compiling meanwhile. Returns NULL on
/// success.
RLX_API RlxError *rlxLoadPlugin(const char *path);

/// Makes a set of options; free it with rlxCompilerDestroy. Setting an option
/// is not thread-safe. Strings are copied, and NULL restores the default.
RLX_API RlxCompiler *rlxCompilerCreate(void);
RLX_API void rlxCompilerDestroy(RlxCompiler *compiler);

/// `cpu` (the default), `cpu:<processor>`, `cuda:<chip>`, `rocm:<chip>`,
/// `interpreter`, a shipped target or a target file.
RLX_API void rlxCompilerSetTarget(RlxCompiler *compiler, const char *target);
/// The default is `main`, or the only public function.
RLX_API void rlxCompilerSetFunction(RlxCompiler *compiler, const char *name);
/// Makes the argument called `name`, if there is one, a weight: it is bound at
/// load, and what depends only on weights is computed then.
RLX_API void rlxCompilerAddWeight(RlxCompiler *compiler, const char *name);

/// With `int8`, `int8-blocks` or `int4`, the layers that have weights are
/// computed in integers. By default none is. docs/quantization.md is the guide.
RLX_API void rlxCompilerSetQuantize(RlxCompiler *compiler, const char *mode);
/// Leaves out the layers whose weights have `name` as a part of their names.
RLX_API void rlxCompilerKeepFloat(RlxCompiler *compiler, const char *name);
/// If `measure` is not 0, the artifact has two other results: the relative
/// error of each quantized layer, as a vector of `f32`, and the layers' names
/// as bytes, each followed by a zero.
RLX_API void rlxCompilerSetMeasureQuantization(RlxCompiler *compiler,
                                               int measure);

/// Gives the target a kernel for the opaque custom ops called `name`.
RLX_API void rlxCompilerAddKernel(RlxCompiler *compiler, const char *name);

/// Makes weights and kernels of all that `loader` has now.
RLX_API void rlxCompilerAddLoader(RlxCompiler *compiler,
                                  const RlxLoader *loader);

/// If `show` is not 0 and the standard error is a terminal, a long compile
/// keeps a line there with its stage and its time.
RLX_API void rlxCompilerSetShowProgress(RlxCompiler *compiler, int show);

/// If `name` is that of a stage, such as `schedule`, a compile stops after it.
/// Its result is then no artifact, but MLIR text that can be compiled further.
RLX_API void rlxCompilerSetLastStage(RlxCompiler *compiler, const char *name);

/// If `verify` is not 0, the artifact is one for the interpreter, and a call of
/// it also checks each rewrite that the target needs, on that call's inputs.
RLX_API void rlxCompilerSetVerify(RlxCompiler *compiler, int verify);

/// Compiles `size` bytes of MLIR text or bytecode, which diagnostics refer to
/// as `sourceName`, or finds the artifact in the cache on disk. An error's
/// description has the diagnostics, as a compiler prints them.
RLX_API RlxError *rlxCompilerCompile(const RlxCompiler *compiler,
                                     const char *sourceName, const void *source,
                                     size_t size, RlxArtifact **outArtifact);

/// Records that the weights in `loader` are the artifact's own, which
/// `rlxLoaderSetOwnWeightsFile` checks. It reads them all.
RLX_API RlxError *rlxArtifactTieWeights(RlxArtifact *artifact,
                                        const RlxLoader *loader);

/// Puts the weights in `loader` into the artifact, which then loads without any
/// parameters. One that is given all the same takes its weight's place.
RLX_API RlxError *rlxArtifactEmbedWeights(RlxArtifact *artifact,
                                          const RlxLoader *loader);

/// Does once what each load would do with the weights in `loader`, such as
/// quantizing and packing them. From then on the artifact takes the tensors of
/// `*outWeights` in their place, and is tied to those. It must be for the
/// processor of this host.
RLX_API RlxError *rlxArtifactPrepareWeights(RlxArtifact *artifact,
                                            const RlxLoader *loader,
                                            RlxVector **outWeights);
/// The name of one of those tensors, or NULL. Valid as long as `artifact`.
RLX_API const char *rlxArtifactGetWeightName(const RlxArtifact *artifact,
                                             size_t index);

/// Fails if writing to `path` would replace a target file that this process has
/// compiled with, or one that such a file extends.
RLX_API RlxError *rlxCheckOutputPath(const char *path);

/// The bytes of an `.rlx` file. Valid as long as `artifact`.
RLX_API const void *rlxArtifactGetData(const RlxArtifact *artifact);
RLX_API size_t rlxArtifactGetSize(const RlxArtifact *artifact);
RLX_API void rlxArtifactDestroy(RlxArtifact *artifact);

/// Lets a mesh that is given `loader` partition programs and compile stages,
/// with a copy of the options as they are now. It sets the interpreter too.
RLX_API RlxError *rlxLoaderSetCompiler(RlxLoader *loader,
                                       const RlxCompiler *compiler);

/// Makes the programs for a GPU that `loader` loads run on an emulator of it.
RLX_API void rlxLoaderEmulateGpu(RlxLoader *loader);

/// A table of the stages that a pipeline would have on `numWorkers` ranks that
/// compile and on the `boards`, and if `listsOps` is not 0 one of its ops. It
/// needs no MPI. The caller frees `*out` with `free`.
RLX_API RlxError *rlxCompilerDescribePlan(const RlxCompiler *compiler,
                                          const RlxPartition *partition,
                                          int numWorkers,
                                          const RlxBoardDescriptor *boards,
                                          size_t numBoards, int listsOps,
                                          char **out);

/// For the runtime: compiles the `size` bytes of an artifact's lowered kernels
/// to a shared object for the emulator. Thread-safe.
RLX_API RlxError *rlxRetargetKernels(const void *lowered, size_t size,
                                     RlxArtifact **out);

/// For the runtime: the entry point of an artifact for the interpreter, whose
/// code section is the `size` bytes at `code`. Thread-safe.
RLX_API void rlxInterpret(const void *code, size_t size,
                          struct RlxContext *context,
                          const struct RlxBuffer *buffers);

#ifdef __cplusplus
}
#endif

#endif // RLX_C_COMPILER_H
