#include "Mesh.h"

#include "rlx/Runtime/Mesh/Collectives.h"

using namespace rlxc;
using namespace rlxrt;

// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a literal.
const char *rlxGetPlatformTag() { return getPlatformTag().data(); }

RlxError *rlxMeshOpen(const RlxMeshOptions *options, RlxMesh **out) {
  return createHandle(__func__, out, [&] {
    MPILock lock;
    RlxMeshOptions given = options ? *options : RlxMeshOptions{};
    JobOptions job{.fingerprint = given.fingerprint ? given.fingerprint : ""};
    if (given.timeoutSeconds != 0)
      job.timeout = Seconds(given.timeoutSeconds);
    if (given.onStuck)
      job.onStuck = [call = given.onStuck](const std::string &text) {
        call(text.c_str());
      };
    auto state = std::make_shared<MeshState>(
        std::move(job), given.transport == RLX_TRANSPORT_DIRECT
                            ? TransportKind::Direct
                            : TransportKind::Messages);
    if (const std::string &notice = state->mesh.getStream().getNotice();
        !notice.empty())
      state->notice = state->keep(notice);
    return RlxMesh{state};
  });
}

RlxError *rlxMeshClose(RlxMesh *mesh, const char *failure) {
  return withMesh(__func__, mesh, [&](MeshState &state) {
    state.mesh.close(failure ? failure : "");
  });
}

void rlxMeshDestroy(RlxMesh *mesh) {
  if (mesh)
    rlxErrorDestroy(rlxMeshClose(mesh, nullptr));
  delete mesh;
}

int rlxMeshGetRank(const RlxMesh *mesh) {
  return mesh ? mesh->state->mesh.getJob().getRank() : -1;
}

int rlxMeshGetSize(const RlxMesh *mesh) {
  return mesh ? mesh->state->mesh.getJob().getSize() : 0;
}

const char *rlxMeshGetNotice(const RlxMesh *mesh) {
  return mesh ? mesh->state->notice : nullptr;
}

RlxError *rlxMeshAgree(RlxMesh *mesh, const char *step, const char *failure) {
  return withMesh(__func__, mesh, [&](MeshState &state) {
    state.mesh.getJob().agree(&require(step, "the step"), [&] {
      if (failure)
        throw Error("{}", failure);
    });
  });
}

RlxError *rlxMeshBroadcast(RlxMesh *mesh, const RlxVector *arrays,
                           RlxVector **out) {
  return createWithMesh(__func__, mesh, out, [&](MeshState &state) {
    return makeVector(broadcast(state.mesh.getJob(), getTensors(arrays)));
  });
}

RlxError *rlxLoaderSetMesh(RlxLoader *loader, RlxMesh *mesh) {
  return withMesh(__func__, mesh, [&](MeshState &state) {
    addCollectiveKernels(require(loader, "the loader").kernels,
                         {mesh->state, &state.mesh.getJob()});
  });
}

RlxError *rlxMeshCreateArray(RlxMesh *mesh, RlxType type, RlxArray **out) {
  return withMesh(__func__, mesh, [&](MeshState &state) {
    require(out, "`out`") = nullptr;
    SharedTensor tensor = state.mesh.getStream().getAllocator()(unwrap(type));
    if (!tensor.owner) {
      auto own = std::make_shared<Tensor>(unwrap(type));
      tensor = {own->getView(), own};
    }
    *out = new RlxArray{std::move(tensor)};
  });
}

RlxError *rlxMeshSend(RlxMesh *mesh, const RlxVector *arrays,
                      const char *const *names) {
  return withMesh(__func__, mesh, [&](MeshState &state) {
    Activation activation;
    for (SharedTensor &tensor : getTensors(arrays))
      activation.add(names ? &require(names[activation.names.size()], "a name")
                           : "",
                     std::move(tensor));
    state.mesh.getStream().send(activation);
    state.mesh.getStream().flush();
  });
}

RlxError *rlxMeshReceive(RlxMesh *mesh, RlxVector **out) {
  return withMesh(__func__, mesh, [&](MeshState &state) {
    require(out, "`out`") = nullptr;
    Stream &stream = state.mesh.getStream();
    if (std::optional<Activation> activation = stream.receive()) {
      // If this rank has been serving, they may only be lent.
      for (SharedTensor &tensor : activation->tensors)
        if (!tensor.owner)
          tensor = SharedTensor::copy(tensor.view);
      state.receivedNames = std::move(activation->names);
      *out = new RlxVector(makeVector(std::move(activation->tensors)));
      return;
    }
    Ending ending = stream.getEnding().value_or(Ending());
    state.ending = state.keep(ending.str());
    if (ending.isFailure)
      throw Error("{}", state.ending);
  });
}

const char *rlxMeshGetReceivedName(const RlxMesh *mesh, size_t index) {
  return mesh && index < mesh->state->receivedNames.size()
             ? mesh->state->receivedNames[index].c_str()
             : nullptr;
}

RlxError *rlxMeshEndStream(RlxMesh *mesh) {
  return withMesh(__func__, mesh, [&](MeshState &state) {
    state.mesh.getStream().end(
        {state.mesh.getJob().getRank(), false, "it has no more to send"});
  });
}

const char *rlxMeshGetEnding(const RlxMesh *mesh) {
  return mesh ? mesh->state->ending : nullptr;
}
