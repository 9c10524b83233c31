#include "rlx/Runtime/Core/Artifact.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/FileKind.h"
#include "rlx/Runtime/Core/HostCpu.h"
#include "rlx/Runtime/Core/JSON.h"
#include "rlx/Runtime/Core/Memory.h"
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>
#include <unordered_map>

using nlohmann::json;

namespace rlxrt {
namespace {

static_assert(std::endian::native == std::endian::little,
              "artifacts and tensor files are little-endian");

constexpr std::string_view kMagic = "\x89RLX\r\n\x1a\n";

struct Header {
  char magic[8];
  uint32_t version;
  uint32_t reserved;
  /// Of all that follows this field.
  uint64_t checksum;
  uint64_t fileSize;
  uint64_t metadataSize;
};

uint64_t getChecksum(Bytes file) {
  Bytes covered = file.subspan(offsetof(Header, fileSize));
  return XXH3_64bits(covered.data(), covered.size());
}

} // namespace

void to_json(json &out, const TensorType &type) { out = type.str(); }
void from_json(const json &in, TensorType &type) {
  type = TensorType::parse(in.get<std::string>());
}
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Argument, name, alias, type, isWeight,
                                   isDonated)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StateInfo, argument, result, isZero)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelCall, name, attributes, types,
                                   numOperands)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, platform, chip, warpSize,
                                   hostCopies)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramInfo, function, target, architecture,
                                   arguments, results, resultHomes, kernelCalls,
                                   preparedSizes, initArenaSize, mainArenaSize)

static json describe(const ProgramInfo &info) {
  json metadata = info;
  metadata["cpuFeatures"] = info.hostFeatures;
  metadata["gpu"] = info.device;
  metadata["schedules"] = info.schedules;
  metadata["loadOnlyBuffers"] = info.loadOnlyBuffers;
  metadata["weightsDigest"] = info.weightsDigest;
  metadata["states"] = info.states;
  metadata["preparedPrefix"] = info.preparedPrefix;
  return metadata;
}

static std::string write(json metadata, std::span<const Bytes> sections,
                         uint32_t version) {
  size_t total = 0;
  for (Bytes section : sections) {
    metadata["sectionSizes"].push_back(section.size());
    total += section.size() + Buffer::kAlignment;
  }
  std::string text =
      metadata.dump(-1, ' ', false, json::error_handler_t::replace);

  std::string file = std::string(sizeof(Header), '\0') + text;
  file.reserve(file.size() + total);
  for (Bytes section : sections) {
    file.resize(alignUp(std::ssize(file), Buffer::kAlignment));
    file += asText(section);
  }
  Header header{{}, version, 0, 0, file.size(), text.size()};
  kMagic.copy(header.magic, kMagic.size());
  std::memcpy(file.data(), &header, sizeof(header));
  header.checksum = getChecksum(asBytes(file));
  std::memcpy(file.data(), &header, sizeof(header));
  return file;
}

std::string Artifact::serialize() const {
  std::vector<Bytes> sections{code, deviceCode, loweredKernels};
  sections.insert(sections.end(), constants.begin(), constants.end());
  // A runtime of version 1 has no `launchBlocks`, and one of version 2 would
  // look for the weights as they were.
  return write(describe(info), sections,
               !info.preparedPrefix.empty()   ? 3
               : info.device.platform.empty() ? 1
                                              : 2);
}

std::string ArtifactFile::serialize() const {
  if (programs.size() == 1 && weights.empty())
    return programs.front().serialize();
  std::vector<Bytes> sections;
  for (const Artifact &program : programs)
    sections.insert(sections.end(),
                    {program.code, program.deviceCode, program.loweredKernels});
  std::unordered_map<std::string_view, size_t> numbers;
  auto addOnce = [&](Bytes data) {
    auto [entry, isNew] = numbers.try_emplace(asText(data), sections.size());
    if (isNew)
      sections.push_back(data);
    return entry->second;
  };
  json metadata{{"weights", json::object()}};
  for (const Artifact &program : programs) {
    json &own = metadata["programs"].emplace_back(describe(program.info));
    own["constants"] = json::array();
    for (Bytes constant : program.constants)
      own["constants"].push_back(addOnce(constant));
  }
  for (const auto &[name, weight] : weights)
    metadata["weights"][name] = {{"type", weight.type},
                                 {"section", addOnce(weight.getBytes())}};
  return write(std::move(metadata), sections, 4);
}

static Header readHeader(Bytes file) {
  if (!kMagic.starts_with(asText(file).substr(0, kMagic.size())))
    throw Error("{}", describeWrongFile("an RLX artifact", asText(file)));
  Header header{};
  if (file.size() < sizeof(header))
    throw Error("the artifact is truncated: it has only {} bytes", file.size());
  std::memcpy(&header, file.data(), sizeof(header));
  if (header.version < 1 || header.version > kArtifactVersion)
    throw Error("the artifact has format version {}, but this runtime reads "
                "versions 1 to {}",
                header.version, kArtifactVersion);
  if (file.size() != header.fileSize)
    throw Error("the artifact is {}: expected {} bytes, got {}",
                file.size() < header.fileSize ? "truncated" : "damaged",
                header.fileSize, file.size());
  if (header.reserved != 0 || header.checksum != getChecksum(file))
    throw Error("the artifact is damaged: its checksum does not match");
  return header;
}

/// The runtime indexes and allocates by these numbers.
static void checkInfo(const ProgramInfo &info) {
  auto require = [](bool holds, std::string_view what) {
    if (!holds)
      throw Error("{} is out of range", what);
  };
  require(info.resultHomes.size() <= info.results.size(), "a result's home");
  for (int64_t home : info.resultHomes)
    require(home == -1 || (home >= 0 && home < std::ssize(info.arguments) &&
                           info.arguments[home].isDonated),
            "a result's home");
  std::set<size_t> arguments, results;
  for (const StateInfo &state : info.states)
    require(state.argument < info.arguments.size() &&
                state.result < info.results.size() &&
                arguments.insert(state.argument).second &&
                results.insert(state.result).second,
            "the position of a state");
  require(info.preparedPrefix.empty() || info.device.platform.empty(),
          "the prefix of the prepared weights");
  for (const KernelCall &call : info.kernelCalls)
    require(call.numOperands <= call.types.size(), "a count of operands");
  for (int64_t size : info.preparedSizes)
    multiplySizes(1, {&size, 1});
  for (int64_t size : {info.initArenaSize, info.mainArenaSize})
    multiplySizes(1, {&size, 1});
}

/// The library would convert one to an integer, in range or not.
static void checkNoFloats(const json &value) {
  if (value.is_number_float())
    throw Error("{} is not an integer of 64 bits", value.dump());
  if (value.is_structured())
    std::ranges::for_each(value, checkNoFloats);
}

/// All but its constants. Its code is the three sections from `first` on.
static Artifact readProgram(const json &metadata,
                            const std::vector<Bytes> &sections, size_t first) {
  Artifact artifact;
  ProgramInfo &info = artifact.info;
  metadata.get_to(info);
  metadata.at("cpuFeatures").get_to(info.hostFeatures);
  metadata.at("gpu").get_to(info.device);
  info.schedules = metadata.value("schedules", info.schedules);
  info.loadOnlyBuffers =
      metadata.value("loadOnlyBuffers", info.loadOnlyBuffers);
  info.weightsDigest = metadata.value("weightsDigest", "");
  info.states = metadata.value("states", info.states);
  info.preparedPrefix = metadata.value("preparedPrefix", "");
  checkInfo(info);
  artifact.code = sections.at(first);
  artifact.deviceCode = sections.at(first + 1);
  artifact.loweredKernels = sections.at(first + 2);
  return artifact;
}

static ArtifactFile readContents(const json &metadata,
                                 const std::vector<Bytes> &sections) {
  ArtifactFile file;
  if (!metadata.contains("programs")) {
    Artifact &program =
        file.programs.emplace_back(readProgram(metadata, sections, 0));
    program.constants.assign(sections.begin() + 3, sections.end());
    return file;
  }
  for (const json &own : metadata.at("programs")) {
    Artifact program = readProgram(own, sections, 3 * file.programs.size());
    for (const json &number : own.at("constants"))
      program.constants.push_back(sections.at(number.get<size_t>()));
    file.programs.push_back(std::move(program));
  }
  if (file.programs.empty())
    throw Error("it has no program");
  for (const auto &[name, weight] : metadata.at("weights").items()) {
    Bytes data = sections.at(weight.at("section").get<size_t>());
    auto type = weight.at("type").get<TensorType>();
    if (type.getByteSize() != std::ssize(data))
      throw Error("the weight '{}' has {} bytes", name, data.size());
    file.weights[name] = {std::move(type), data.data()};
  }
  return file;
}

const Artifact &ArtifactFile::choose() const {
  return *std::ranges::max_element(programs, {}, [](const Artifact &program) {
    const std::vector<std::string> &used = program.info.hostFeatures;
    return std::tuple(program.info.architecture == getHostArchitecture(),
                      -std::ssize(findMissingFeatures(used)), used.size());
  });
}

Artifact Artifact::parse(Bytes file) {
  return ArtifactFile::parse(file).choose();
}

ArtifactFile ArtifactFile::parse(Bytes file) {
  Header header = readHeader(file);
  size_t offset = sizeof(header);
  auto take = [&](uint64_t size) {
    if (offset > file.size() || size > file.size() - offset)
      throw Error("a section lies outside the file");
    Bytes section = file.subspan(offset, size);
    offset = alignUp(static_cast<int64_t>(offset + size), Buffer::kAlignment);
    return section;
  };

  try {
    json metadata = parseJSON(asText(take(header.metadataSize)));
    checkNoFloats(metadata);
    std::vector<Bytes> sections;
    for (const json &size : metadata.at("sectionSizes"))
      sections.push_back(take(size));
    return readContents(metadata, sections);
  } catch (const std::out_of_range &) {
    throw Error("the artifact's metadata is damaged: a section is missing");
  } catch (const Error &error) {
    throw Error("the artifact's metadata is damaged: {}", error.what());
  } catch (const json::exception &error) {
    throw Error("the artifact's metadata is damaged: {}", error.what());
  }
}

} // namespace rlxrt
