#include "rlx/Runtime/Core/Loader.h"

#include "rlx/Runtime/Core/Weights.h"

namespace rlxrt {

std::unique_ptr<Program>
Loader::loadProgram(const std::shared_ptr<FileContents> &file,
                    ThreadPool &pool) const {
  Parameters bound = parameters;
  if (!ownWeightsFile.empty())
    loadOwnWeights(ownWeightsFile, Artifact::parse(file->getBytes()).info,
                   bound);
  auto program = std::make_unique<Program>(file, bound, pool, kernels,
                                           interpreter, openDevice);
  program->sharePrepared(siblings);
  if (std::string leftovers =
          checkLeftovers(bound, program->getInfo().arguments);
      warn && !leftovers.empty())
    warn(leftovers);
  return program;
}

} // namespace rlxrt
