#include "rlx/Runtime/Mesh/Training.h"

#include "Mesh.h"

#include "rlx/Runtime/Mesh/Collectives.h"

using namespace rlxc;
using namespace rlxrt;

RlxError *rlxMeshTrain(RlxMesh *mesh, const RlxLoader *loader,
                       const RlxBoard *board, const RlxTraining *training,
                       RlxTrainReport *reports, RlxVector **out) {
  return createWithMesh(__func__, mesh, out, [&](MeshState &state) {
    RlxLoader own = loader ? *loader : RlxLoader();
    RlxTraining given = training ? *training : RlxTraining{};
    if (!own.kernels.has("rlx.rank"))
      addCollectiveKernels(own.kernels, {mesh->state, &state.mesh.getJob()});
    TrainResult result = train(
        state.mesh, makeWorker(own), board ? &board->board : nullptr,
        given.job ? given.job : "", given.folder ? given.folder : "",
        [&](const TrainProgress &now) {
          RlxTrainProgress progress{now.epoch, now.step, now.numSteps, now.loss,
                                    now.samplesPerSecond};
          if (const char *reason =
                  given.onProgress ? given.onProgress(&progress, given.payload)
                                   : nullptr)
            throw Error("{}", reason);
        });
    for (const TrainReport &report : result.reports)
      if (reports)
        *reports++ = {report.rank,           report.samples,
                      report.firstLoss,      report.lastLoss,
                      report.computeSeconds, report.communicationSeconds};
    state.receivedNames = std::move(result.parameters.names);
    return makeVector(std::move(result.parameters.tensors));
  });
}
