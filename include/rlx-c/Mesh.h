#ifndef RLX_C_MESH_H
#define RLX_C_MESH_H

// Runs programs across the ranks of an MPI job. This is libRLXMesh.so, and
// docs/mesh.md is the guide. The rules of Runtime.h hold, but for one: a
// process uses its meshes on one thread at a time.
//
// A call that waits has a deadline, and its error names the rank that it waited
// for. After that error the mesh is lost, and the process should exit.

#include "rlx-c/Compiler.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using): this is C.
typedef struct RlxMesh RlxMesh;
typedef struct RlxBoard RlxBoard;
typedef struct RlxControl RlxControl;
typedef struct RlxPipeline RlxPipeline;

typedef enum RlxTransport {
  RLX_TRANSPORT_MESSAGES,
  RLX_TRANSPORT_DIRECT
} RlxTransport;

/// All zeros are the defaults.
typedef struct RlxMeshOptions {
  /// The longest that any one wait may take; 120 by default.
  double timeoutSeconds;
  /// Ranks with different ones refuse to work together. It may be NULL.
  const char *fingerprint;
  RlxTransport transport;
  /// Called on another thread if a one-sided call of MPI outlasts the timeout.
  /// Such a call cannot be interrupted, so this should end the process.
  void (*onStuck)(const char *message);
} RlxMeshOptions;

/// What a rank can do.
typedef struct RlxCaps {
  int rank;
  /// NULL for a worker.
  const RlxBoardDescriptor *board;
  const char *const *devices;
  size_t numDevices;
  const char *platform;
} RlxCaps;

typedef struct RlxWeight {
  /// `file://PATH` is raw bytes, `safetensors://PATH#TENSOR` a tensor of a
  /// file, and `parameter:NAME` one of the worker's loader. Any other is the
  /// resolver's.
  const char *name, *uri;
} RlxWeight;

typedef struct RlxStageSpec {
  /// MLIR text or bytecode.
  const void *module;
  size_t size;
  /// For its arguments other than weights, and for its results.
  const char *const *inputNames;
  size_t numInputs;
  const char *const *outputNames;
  size_t numOutputs;
  /// Of what it receives, the tensors that go on after its outputs.
  const char *const *relayedNames;
  size_t numRelayed;
  const RlxWeight *weights;
  size_t numWeights;
  /// NULL is `auto`.
  const char *device;
  /// It may be NULL.
  const char *stageId;
} RlxStageSpec;

/// Sets `*out`, which is then the caller's, and returns NULL. Or returns why
/// not.
typedef const char *(*RlxWeightResolver)(const RlxWeight *weight,
                                         RlxArray **out, void *payload);

/// Its strings last as long as the mesh.
typedef struct RlxServeReport {
  int rank;
  const char *device, *platform;
  int64_t activations;
  double computeSeconds, waitSeconds;
} RlxServeReport;

/// Of all ranks, and of the steps since the last one.
typedef struct RlxTrainProgress {
  /// The epoch counts from 1, and `step` is how many have been taken.
  int64_t epoch, step, numSteps;
  double loss, samplesPerSecond;
} RlxTrainProgress;

typedef struct RlxTraining {
  /// The JSON of docs/training.md, and where its relative paths start from.
  const char *job, *folder;
  /// Called after each epoch, and every few seconds. It may be NULL. It returns
  /// NULL, or a reason to fail with.
  const char *(*onProgress)(const RlxTrainProgress *progress, void *payload);
  void *payload;
} RlxTraining;

typedef struct RlxTrainReport {
  int rank;
  int64_t samples;
  double firstLoss, lastLoss, computeSeconds, communicationSeconds;
} RlxTrainReport;
// NOLINTEND(modernize-use-using)

/// What this library was built for: `linux`, `macos`, `android`, ...
RLX_API const char *rlxGetPlatformTag(void);

//===----------------------------------------------------------------------===//
// Meshes
//===----------------------------------------------------------------------===//

/// Collective. It starts MPI, unless the program has. `options` may be NULL.
RLX_API RlxError *rlxMeshOpen(const RlxMeshOptions *options, RlxMesh **out);
/// Waits until all ranks close. With a `failure`, which the others are told, it
/// waits only for a moment, and fails if the ranks have not left in order. A
/// second call does nothing.
RLX_API RlxError *rlxMeshClose(RlxMesh *mesh, const char *failure);
/// Closes it, if that has not been done.
RLX_API void rlxMeshDestroy(RlxMesh *mesh);

RLX_API int rlxMeshGetRank(const RlxMesh *mesh);
RLX_API int rlxMeshGetSize(const RlxMesh *mesh);
/// NULL, or why all ranks have fallen back to another transport.
RLX_API const char *rlxMeshGetNotice(const RlxMesh *mesh);

/// Collective. If any rank gives a `failure`, all fail, naming it and `step`.
RLX_API RlxError *rlxMeshAgree(RlxMesh *mesh, const char *step,
                               const char *failure);
/// Collective. Every rank gets the `arrays` of rank 0.
RLX_API RlxError *rlxMeshBroadcast(RlxMesh *mesh, const RlxVector *arrays,
                                   RlxVector **out);
/// Lets `loader` load programs with collectives. Loading one and running it are
/// then collective.
RLX_API RlxError *rlxLoaderSetMesh(RlxLoader *loader, RlxMesh *mesh);

//===----------------------------------------------------------------------===//
// The handshake and placement
//===----------------------------------------------------------------------===//

/// For any rank but 0; serving does it too. The rank in `caps` is ignored.
RLX_API RlxError *rlxMeshSendCaps(RlxMesh *mesh, const RlxCaps *caps);
/// For rank 0: one for each other rank, in order, valid as long as the mesh.
RLX_API RlxError *rlxMeshCollectCaps(RlxMesh *mesh, const RlxCaps **out);

/// These two return the reason for a refusal, and need no mesh.
RLX_API RlxError *rlxCapsCheckAccepts(const RlxCaps *caps,
                                      const RlxStageSpec *stage);
RLX_API RlxError *rlxCapsCheckCanTrain(const RlxCaps *caps);

/// For rank 0. It fails if `rank` refuses the stage. A board is sent nothing.
RLX_API RlxError *rlxMeshShip(RlxMesh *mesh, int rank,
                              const RlxStageSpec *stage);

//===----------------------------------------------------------------------===//
// Activations go from each rank to the next, and from the last to rank 0
//===----------------------------------------------------------------------===//

/// Makes an array to be filled and sent once. With the transport `direct` it
/// may lie in the next rank's window, so do not write it after you have sent
/// it.
RLX_API RlxError *rlxMeshCreateArray(RlxMesh *mesh, RlxType type,
                                     RlxArray **out);
/// `names` has one for each array. If it is NULL, they go by their order.
RLX_API RlxError *rlxMeshSend(RlxMesh *mesh, const RlxVector *arrays,
                              const char *const *names);
/// At the end of the stream `*out` is NULL. A rank's failure is an error here.
RLX_API RlxError *rlxMeshReceive(RlxMesh *mesh, RlxVector **out);
/// Of an array of the last activation, until the next; NULL if out of range.
RLX_API const char *rlxMeshGetReceivedName(const RlxMesh *mesh, size_t index);
RLX_API RlxError *rlxMeshEndStream(RlxMesh *mesh);
/// NULL, or once the end has been received: which rank ended it, and why.
RLX_API const char *rlxMeshGetEnding(const RlxMesh *mesh);

//===----------------------------------------------------------------------===//
// Serving
//===----------------------------------------------------------------------===//

/// Serves at most `steps` activations, or if that is negative without a bound.
RLX_API RlxControl *rlxControlCreate(int64_t steps);
/// Any thread may call it. It is honoured between activations.
RLX_API void rlxControlStop(RlxControl *control);
RLX_API void rlxControlDestroy(RlxControl *control);

/// Loads a library of Board.h, and opens its board.
RLX_API RlxError *rlxBoardLoad(const char *path, RlxBoard **out);
/// A board that says it has `stageId`, and calls `execute` with `payload`.
RLX_API RlxError *rlxBoardCreateLoopback(const RlxBoardDescriptor *descriptor,
                                         const char *stageId,
                                         RlxBoardExecute execute, void *payload,
                                         RlxBoard **out);
RLX_API void rlxBoardDestroy(RlxBoard *board);

// These two serve until the budget is spent, a stop, or the end of the stream.
// `control` and `resolver` may be NULL.

/// `loader` must have a compiler; see rlxLoaderSetCompiler.
RLX_API RlxError *rlxMeshServeWorker(RlxMesh *mesh, const RlxLoader *loader,
                                     RlxWeightResolver resolver, void *payload,
                                     const RlxControl *control,
                                     RlxServeReport *out);
RLX_API RlxError *rlxMeshServeBoard(RlxMesh *mesh, const RlxBoard *board,
                                    const RlxControl *control,
                                    RlxServeReport *out);

//===----------------------------------------------------------------------===//
// Pipelines do all of the above for one program
//===----------------------------------------------------------------------===//

/// Collective, and fails on all ranks or on none. Only rank 0 needs
/// `partition`. A rank with a `board` drives that; any other takes its compiler
/// and its stage's weights from `loader`.
RLX_API RlxError *rlxPipelineCreate(RlxMesh *mesh, const RlxLoader *loader,
                                    const RlxBoard *board,
                                    const RlxPartition *partition,
                                    RlxPipeline **out);
RLX_API void rlxPipelineDestroy(RlxPipeline *pipeline);

// These are for rank 0.
RLX_API size_t rlxPipelineGetNumInputs(const RlxPipeline *pipeline);
RLX_API RlxType rlxPipelineGetInputType(const RlxPipeline *pipeline,
                                        size_t index);
RLX_API size_t rlxPipelineGetNumResults(const RlxPipeline *pipeline);
/// A table of the stages.
RLX_API const char *rlxPipelineGetPlan(const RlxPipeline *pipeline);
/// Runs the first stage, and sends its outputs on. Feed ahead of taking, by up
/// to the number of ranks, and the stages overlap.
RLX_API RlxError *rlxPipelineFeed(RlxPipeline *pipeline,
                                  const RlxVector *inputs);
/// The results of the earliest inputs that have not been taken.
RLX_API RlxError *rlxPipelineTake(RlxPipeline *pipeline, RlxVector **out);

/// Collective: rank 0 ends the stream, and the others serve until it does.
/// `reports` has room for one for each rank, or is NULL.
RLX_API RlxError *rlxPipelineFinish(RlxPipeline *pipeline,
                                    RlxServeReport *reports);

//===----------------------------------------------------------------------===//
// Training
//===----------------------------------------------------------------------===//

/// Collective. Only the job of rank 0 counts. `loader` must have a compiler,
/// and a rank with a `board` is refused. `reports` is as for a pipeline. `*out`
/// has the trained parameters, which rlxMeshGetReceivedName names.
RLX_API RlxError *rlxMeshTrain(RlxMesh *mesh, const RlxLoader *loader,
                               const RlxBoard *board,
                               const RlxTraining *training,
                               RlxTrainReport *reports, RlxVector **out);

#ifdef __cplusplus
}
#endif

#endif // RLX_C_MESH_H
