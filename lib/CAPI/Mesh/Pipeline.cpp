#include "rlx/Runtime/Mesh/Pipeline.h"

#include "Mesh.h"

using namespace rlxc;
using namespace rlxrt;

struct RlxPipeline {
  std::shared_ptr<MeshState> state;
  std::unique_ptr<Pipeline> pipeline;
};

RlxError *rlxPipelineCreate(RlxMesh *mesh, const RlxLoader *loader,
                            const RlxBoard *board,
                            const RlxPartition *partition, RlxPipeline **out) {
  return createWithMesh(__func__, mesh, out, [&](MeshState &state) {
    Worker worker;
    PartitionRequest request;
    state.mesh.getJob().agree("starting a pipeline", [&] {
      if (!board)
        worker = makeWorker(require(loader, "the loader"));
      if (rlxMeshGetRank(mesh) == 0)
        request = readPartition(require(partition, "the partition"));
    });
    request.weights = worker.parameters.getNames();
    return RlxPipeline{
        mesh->state, std::make_unique<Pipeline>(state.mesh, worker,
                                                board ? &board->board : nullptr,
                                                std::move(request))};
  });
}

void rlxPipelineDestroy(RlxPipeline *pipeline) { delete pipeline; }

size_t rlxPipelineGetNumInputs(const RlxPipeline *pipeline) {
  return pipeline ? pipeline->pipeline->getPlan().inputTypes.size() : 0;
}

RlxType rlxPipelineGetInputType(const RlxPipeline *pipeline, size_t index) {
  return index < rlxPipelineGetNumInputs(pipeline)
             ? wrap(pipeline->pipeline->getPlan().inputTypes[index])
             : RlxType{};
}

size_t rlxPipelineGetNumResults(const RlxPipeline *pipeline) {
  return pipeline ? pipeline->pipeline->getPlan().resultTypes.size() : 0;
}

const char *rlxPipelineGetPlan(const RlxPipeline *pipeline) {
  return pipeline ? pipeline->pipeline->getPlan().stageTable.c_str() : "";
}

RlxError *rlxPipelineFeed(RlxPipeline *pipeline, const RlxVector *inputs) {
  return withMesh(__func__, pipeline, [&](MeshState &) {
    pipeline->pipeline->feed(getTensors(inputs));
  });
}

RlxError *rlxPipelineTake(RlxPipeline *pipeline, RlxVector **out) {
  return createWithMesh(__func__, pipeline, out, [&](MeshState &) {
    return makeVector(pipeline->pipeline->take());
  });
}

RlxError *rlxPipelineFinish(RlxPipeline *pipeline, RlxServeReport *reports) {
  return withMesh(__func__, pipeline, [&](MeshState &state) {
    for (const ServeReport &report : pipeline->pipeline->finish())
      if (reports)
        *reports++ = state.wrap(report);
  });
}
