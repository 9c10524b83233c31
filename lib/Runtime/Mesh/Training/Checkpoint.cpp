#include "Checkpoint.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/Parameters.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <charconv>

namespace rlxrt {

uint64_t hashTensors(std::span<const SharedTensor> tensors) {
  uint64_t hash = 0;
  for (const SharedTensor &tensor : tensors) {
    Bytes bytes = tensor.view.getBytes();
    hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash);
  }
  return hash;
}

static std::string getChecksum(const Checkpoint &checkpoint) {
  return fmt::format(
      "{:016x}", XXH3_64bits_withSeed(&checkpoint.step, sizeof(checkpoint.step),
                                      hashTensors(checkpoint.state.tensors)));
}

void Checkpoint::save(const std::string &path) const {
  saveSafetensors(path, state.names, state.tensors,
                  {{"rlx_checkpoint", std::to_string(kVersion)},
                   {"job", job},
                   {"step", std::to_string(step)},
                   {"first_loss", fmt::format("{}", firstLoss)},
                   {"last_loss", fmt::format("{}", lastLoss)},
                   {"checksum", getChecksum(*this)}});
}

void Checkpoint::load(const std::string &path,
                      std::span<const TensorType> types) {
  Parameters file;
  Metadata metadata = file.load(path);
  about(path, [&] {
    auto read = [&](const std::string &key, auto &number) {
      const std::string &text = metadata[key];
      if (std::from_chars(text.data(), text.data() + text.size(), number).ec !=
          std::errc())
        throw Error("not a checkpoint: it has no number '{}'", key);
    };
    int version = 0;
    read("rlx_checkpoint", version);
    if (version < 1 || version > kVersion)
      throw Error("this is version {} of a checkpoint; this build reads up to "
                  "version {}",
                  version, kVersion);
    if (metadata["job"] != job)
      throw Error("the checkpoint is of a job with {}, but this one has {}",
                  metadata["job"], job);
    read("step", step);
    read("first_loss", firstLoss);
    read("last_loss", lastLoss);
    state.tensors.clear();
    for (const std::string &name : state.names) {
      const TensorType &type = types[state.tensors.size()];
      const Parameters::Entry *entry = file.find(name);
      if (!entry || entry->view.type != type)
        throw Error("the checkpoint has no '{}' of {}", name, type.str());
      state.tensors.push_back(SharedTensor::copy(entry->view));
    }
    if (file.getNames().size() != state.names.size())
      throw Error("the checkpoint has more parameters than the job");
    if (metadata["checksum"] != getChecksum(*this))
      throw Error("the checkpoint is damaged: its checksum does not match");
  });
}

} // namespace rlxrt
