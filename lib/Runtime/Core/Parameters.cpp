#include "rlx/Runtime/Core/Parameters.h"

#include "rlx/Runtime/Core/Error.h"

#include <nlohmann/json.hpp>

#include <cstring>
#include <utility>

using nlohmann::json;

namespace rlxrt {

static const ElementType *findSafetensorsType(std::string dtype) {
  constexpr std::pair<std::string_view, std::string_view> renamed[] = {
      {"BOOL", "i1"},
      {"C64", "complex<f32>"},
      {"F8_E4M3", "f8E4M3FN"},
      {"F8_E5M2", "f8E5M2"},
      {"F8_E8M0", "f8E8M0FNU"}};
  for (auto [theirs, ours] : renamed)
    if (dtype == theirs)
      return findElementType(ours);
  if (dtype.starts_with('U'))
    dtype.insert(1, "I");
  for (char &letter : dtype)
    letter =
        static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return findElementType(dtype);
}

static std::vector<int64_t> getSizes(const json &list) {
  std::vector<int64_t> sizes;
  for (const json &size : list.get_ref<const json::array_t &>()) {
    if (!size.is_number_unsigned() || size.get<int64_t>() < 0)
      throw Error("expected sizes and offsets to be whole numbers");
    sizes.push_back(size);
  }
  return sizes;
}

static Parameters::Entry readEntry(const json &description, Bytes data) {
  Parameters::Entry entry;
  entry.dtype = description.at("dtype");
  TensorType &type = entry.view.type;
  type = {findSafetensorsType(entry.dtype), getSizes(description.at("shape"))};
  std::vector<int64_t> range = getSizes(description.at("data_offsets"));
  if (range.size() != 2 || range[0] > range[1])
    throw Error("expected `data_offsets` to be a start and an end");
  if (range[1] > std::ssize(data))
    throw Error("the file is truncated: the tensor ends at byte {} of {}",
                range[1], data.size());
  if (type.element && type.getByteSize() != range[1] - range[0])
    throw Error("{} takes {} bytes, but the file gives it {}", type.str(),
                type.getByteSize(), range[1] - range[0]);
  entry.view.data = data.data() + range[0];
  return entry;
}

/// Splits a file into its JSON header and its data.
static std::pair<Bytes, Bytes> splitFile(Bytes file) {
  uint64_t headerSize = 0;
  if (file.size() <= sizeof(headerSize) ||
      asText(file)[sizeof(headerSize)] != '{')
    throw Error("not a safetensors file");
  std::memcpy(&headerSize, file.data(), sizeof(headerSize));
  file = file.subspan(sizeof(headerSize));
  if (headerSize > file.size())
    throw Error("the file is truncated: its header has {} bytes, of {}",
                file.size(), headerSize);
  return {file.first(headerSize), file.subspan(headerSize)};
}

Metadata Parameters::load(const std::string &path) {
  Metadata metadata;
  std::shared_ptr<FileContents> file = FileContents::read(path);
  about(path, [&] {
    std::pair<Bytes, Bytes> parts = splitFile(file->getBytes());
    try {
      json header = json::parse(asText(parts.first));
      for (const auto &item : header["__metadata__"].items())
        if (item.value().is_string())
          metadata[item.key()] = item.value();
      header.erase("__metadata__");
      for (const auto &item : header.items()) {
        Entry entry = about(fmt::format("tensor '{}'", item.key()), [&] {
          return readEntry(item.value(), parts.second);
        });
        entry.file = file;
        if (!entries.emplace(item.key(), std::move(entry)).second)
          throw Error("an earlier file also has a tensor '{}'", item.key());
      }
    } catch (const json::exception &error) {
      throw Error("malformed safetensors header: {}", error.what());
    }
  });
  return metadata;
}

void Parameters::add(const std::string &name, Entry entry) {
  if (!entries.emplace(name, std::move(entry)).second)
    throw Error("there is a parameter '{}' already", name);
}

const Parameters::Entry *Parameters::find(const std::string &name) const {
  auto found = entries.find(name);
  return found == entries.end() ? nullptr : &found->second;
}

std::vector<std::string> Parameters::getNames() const {
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const auto &[name, entry] : entries)
    names.push_back(name);
  return names;
}

void saveSafetensors(const std::string &path,
                     std::span<const std::string> names,
                     std::span<const SharedTensor> tensors,
                     const Metadata &metadata) {
  json header = json::object();
  if (!metadata.empty())
    header["__metadata__"] = metadata;
  int64_t end = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const TensorType &type = tensors[i].view.type;
    if (!type.element->isFloat() || type.element->bits < 16 ||
        header.contains(names[i]))
      throw Error("cannot save '{}': it is not of floats, or its name is taken",
                  names[i]);
    std::string dtype(type.element->name);
    for (char &letter : dtype)
      letter =
          static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    int64_t start = std::exchange(end, end + type.getByteSize());
    header[names[i]] = {{"dtype", dtype},
                        {"shape", type.shape},
                        {"data_offsets", {start, end}}};
  }
  std::string text = header.dump();
  uint64_t size = alignUp(std::ssize(text), sizeof(size));
  text.resize(size, ' ');
  OutputFile file(path);
  file.write(std::as_bytes(std::span(&size, 1)));
  file.write(asBytes(text));
  for (const SharedTensor &tensor : tensors)
    file.write(tensor.view.getBytes());
  file.commit(/*isDurable=*/true);
}

} // namespace rlxrt
