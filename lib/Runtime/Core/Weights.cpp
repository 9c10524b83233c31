#include "rlx/Runtime/Core/Weights.h"

#include "rlx/Runtime/Core/Error.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <functional>

namespace rlxrt {

static const std::string &chooseName(const Parameters &parameters,
                                     const Argument &argument) {
  return argument.alias.empty() || parameters.find(argument.name)
             ? argument.name
             : argument.alias;
}

const Parameters::Entry *findBinding(const Parameters &parameters,
                                     const Argument &argument) {
  return parameters.find(chooseName(parameters, argument));
}

std::string checkLeftovers(const Parameters &parameters,
                           std::span<const Argument> arguments) {
  std::set<std::string> used;
  for (const Argument &argument : arguments)
    used.insert(chooseName(parameters, argument));
  return parameters.checkLeftovers(used);
}

bool isReplaced(const ProgramInfo &info, size_t position) {
  return !info.preparedPrefix.empty() &&
         std::ranges::binary_search(info.loadOnlyBuffers,
                                    static_cast<int64_t>(position));
}

Argument describePrepared(const ProgramInfo &info, size_t index) {
  return {.name = info.preparedPrefix + std::to_string(index),
          .type = TensorType::parse(
              fmt::format("{}xui8", info.preparedSizes.at(index))),
          .isWeight = true};
}

std::vector<Argument> getBindable(const ProgramInfo &info) {
  std::vector<Argument> arguments;
  for (size_t position = 0; position < info.arguments.size(); ++position)
    if (!isReplaced(info, position))
      arguments.push_back(info.arguments[position]);
  for (size_t index = 0;
       !info.preparedPrefix.empty() && index < info.preparedSizes.size();
       ++index)
    arguments.push_back(describePrepared(info, index));
  return arguments;
}

/// What a file of the program's own has: its weights, and then the first values
/// that are not zeros.
static std::vector<Argument> getStored(const ProgramInfo &info) {
  std::vector<Argument> stored = getBindable(info);
  std::erase_if(stored, std::not_fn(&Argument::isWeight));
  for (const StateInfo &state : info.states)
    if (!state.isZero)
      stored.push_back({kStatePrefix + info.arguments[state.argument].name});
  return stored;
}

/// Of the bytes of what is stored, in that order. It is empty if a tensor is
/// missing or is not on the host.
static std::string getDigest(const ProgramInfo &info,
                             const Parameters &parameters) {
  std::vector<Parameters::Entry> weights;
  for (const Argument &argument : getStored(info)) {
    const Parameters::Entry *entry = findBinding(parameters, argument);
    if (!entry || !entry->view.type.element || entry->view.place != Place::Host)
      return "";
    weights.push_back(*entry);
  }
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  readUnchanged(weights, [&] {
    for (const Parameters::Entry &weight : weights)
      stream(weight, [&](Bytes piece) {
        XXH3_64bits_update(&state, piece.data(), piece.size());
      });
  });
  return fmt::format("{:016x}", XXH3_64bits_digest(&state));
}

std::string tieWeights(Bytes bytes, const Parameters &parameters) {
  ArtifactFile file = ArtifactFile::parse(bytes);
  const ProgramInfo &info = file.choose().info;
  if (!getStored(info).empty()) {
    std::string digest = getDigest(info, parameters);
    for (Artifact &program : file.programs)
      program.info.weightsDigest = digest;
  }
  return file.serialize();
}

std::string embedWeights(Bytes bytes, const Parameters &parameters) {
  ArtifactFile file = ArtifactFile::parse(bytes);
  std::vector<Parameters::Entry> entries;
  for (const Argument &argument : getStored(file.choose().info)) {
    const Parameters::Entry *entry = findBinding(parameters, argument);
    if (!entry)
      throw Error("cannot embed the weights: no parameter binds '{}'",
                  argument.name);
    if (!entry->view.type.element ||
        (argument.isWeight && !argument.type.accepts(entry->view.type)))
      throw Error("cannot embed the weights: '{}' has the wrong type",
                  argument.name);
    file.weights[argument.name] = entries.emplace_back(*entry).view;
  }
  std::string whole;
  readUnchanged(entries, [&] { whole = file.serialize(); });
  return whole;
}

void addEmbeddedWeights(const ArtifactFile &artifact,
                        const std::shared_ptr<FileContents> &file,
                        Parameters &parameters) {
  for (const Argument &argument : getStored(artifact.choose().info))
    if (auto weight = artifact.weights.find(argument.name);
        weight != artifact.weights.end() && !findBinding(parameters, argument))
      parameters.add(argument.name,
                     Parameters::Entry{.view = weight->second, .file = file});
}

void loadOwnWeights(const std::string &path, const ArtifactFile &artifact,
                    Parameters &parameters) {
  const ProgramInfo &info = artifact.choose().info;
  if (getStored(info).empty() || !artifact.weights.empty())
    return;
  // An export names its artifact in the weights, and gives that a digest.
  bool isExported = parameters.load(path).contains("rlx_artifact");
  if (info.weightsDigest.empty()
          ? isExported
          : info.weightsDigest != getDigest(info, parameters))
    throw Error("'{}' does not hold the weights that the artifact was written "
                "with; if it is meant, name it as the parameters",
                path);
}

} // namespace rlxrt
