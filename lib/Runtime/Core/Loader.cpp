#include "rlx/Runtime/Core/Loader.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/Weights.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace rlxrt {

std::unique_ptr<Program>
Loader::loadProgram(const std::shared_ptr<FileContents> &file,
                    ThreadPool &pool) const {
  Parameters bound = parameters;
  if (!ownWeightsFile.empty())
    loadOwnWeights(ownWeightsFile, ArtifactFile::parse(file->getBytes()),
                   bound);
  auto program = std::make_unique<Program>(file, bound, pool, kernels,
                                           interpreter, openDevice, gpu);
  program->sharePrepared(siblings);
  if (std::string leftovers =
          checkLeftovers(bound, getBindable(program->getInfo()));
      warn && !leftovers.empty())
    warn(leftovers);
  return program;
}

PreparedArtifact Loader::prepare(Bytes bytes, ThreadPool &pool) const {
  ArtifactFile whole = ArtifactFile::parse(bytes);
  Artifact &artifact = whole.programs.front();
  ProgramInfo &info = artifact.info;
  if (whole.programs.size() > 1 || !whole.weights.empty())
    throw Error("weights can be stored prepared only for one processor, and "
                "before they are embedded");
  if (!info.device.platform.empty() ||
      info.architecture == kInterpreterArchitecture)
    throw Error("only weights for the CPU can be stored prepared, but the "
                "program was compiled for '{}'",
                info.target);
  if (!info.preparedPrefix.empty())
    throw Error("the artifact's weights have been prepared already");
  std::shared_ptr<const Prepared> prepared =
      loadProgram(std::make_shared<FileContents>(std::string(asText(bytes))),
                  pool)
          ->getPrepared();
  // Other code may want other layouts in just as many bytes.
  info.preparedPrefix =
      fmt::format("rlx_prepared.{:016x}.",
                  XXH3_64bits(artifact.code.data(), artifact.code.size()));

  PreparedArtifact result;
  Parameters stored;
  auto add = [&](const std::string &name, SharedTensor tensor) {
    stored.add(name, tensor);
    result.names.push_back(name);
    result.weights.push_back(std::move(tensor));
  };
  for (size_t position = 0; position < info.arguments.size(); ++position)
    if (const Argument &argument = info.arguments[position];
        argument.isWeight && !isReplaced(info, position)) {
      const Parameters::Entry *entry = findBinding(parameters, argument);
      if (!entry)
        throw Error("no parameter binds the weight '{}'", argument.name);
      readUnchanged({entry, 1}, [&] {
        add(argument.name, SharedTensor::copy(entry->view));
      });
    }
  for (size_t index = 0; index < prepared->size(); ++index) {
    Argument piece = describePrepared(info, index);
    add(piece.name, {{piece.type, prepared->get(index)}, prepared});
  }
  for (const StateInfo &state : info.states) {
    std::string name = kStatePrefix + info.arguments[state.argument].name;
    if (const Parameters::Entry *first = parameters.find(name))
      stored.add(name, *first);
  }
  result.bytes = tieWeights(asBytes(artifact.serialize()), stored);
  return result;
}

} // namespace rlxrt
