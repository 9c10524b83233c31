#ifndef RLX_TOOLS_RLX_RUN_RANK_H
#define RLX_TOOLS_RLX_RUN_RANK_H

#include "Flags.h"

#include "rlx-c/Mesh.h"

/// A function of Mesh.h or Runtime.h.
#define RLX_MESH(name) RLX_FIND(::rlxtool::getMeshLibrary(), name)

namespace rlxtool {

inline void check(RlxError *error) { check(getMeshLibrary(), error); }

/// The handle that `function` creates in its last argument.
template <typename Handle, typename Function, typename... Arguments>
Owned<Handle> create(void (*destroy)(Handle *), Function function,
                     Arguments... arguments) {
  Handle *handle = nullptr;
  check(function(arguments..., &handle));
  return {handle, destroy};
}

using Arrays = Owned<RlxVector>;

/// This process's part in a job.
class Rank {
public:
  /// Opens the mesh, runs `body` and closes it. One rank prints what fails.
  static void run(const Flags &flags, const std::string &mode,
                  const std::function<void(Rank &)> &body);

  RlxMesh *getMesh() const { return mesh.get(); }
  int getNumber() const { return RLX_MESH(rlxMeshGetRank)(getMesh()); }
  int getJobSize() const { return RLX_MESH(rlxMeshGetSize)(getMesh()); }

  /// Collective. If `action` throws on any rank, this does on all.
  void agree(const char *step, const std::function<void()> &action);
  /// Collective. Fails unless all ranks have the same `contents`.
  void compare(const char *what, rlxrt::Bytes contents);

  /// With the parameters, the kernels and the threads of the flags.
  Owned<RlxLoader> makeLoader() const;
  /// The inputs of each call, which takes `types`.
  std::vector<Arrays> readCalls(std::span<const RlxType> types,
                                size_t numResults) const;
  /// Writes and checks the results of all calls.
  void writeCalls(std::span<const Arrays> results) const;

private:
  Rank(const Flags &flags, Owned<RlxMesh> mesh)
      : flags(flags), mesh(std::move(mesh)) {}

  const Flags &flags;
  Owned<RlxMesh> mesh;
};

Arrays wrapAll(std::vector<rlxrt::Tensor> tensors);
/// They last as long as `arrays`.
std::vector<rlxrt::TensorView> viewAll(const RlxVector *arrays);

} // namespace rlxtool

#endif // RLX_TOOLS_RLX_RUN_RANK_H
