#include "rlx/Runtime/Core/Parameters.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/FileKind.h"
#include "rlx/Runtime/Core/JSON.h"
#include "rlx/Runtime/Limits.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <utility>

using nlohmann::json;

namespace rlxrt {

static const ElementType *findSafetensorsType(std::string dtype) {
  constexpr std::pair<std::string_view, std::string_view> renamed[] = {
      {"BOOL", "i1"},          {"C64", "complex<f32>"},
      {"F8_E4M3", "f8E4M3FN"}, {"F8_E4M3FNUZ", "f8E4M3FNUZ"},
      {"F8_E5M2", "f8E5M2"},   {"F8_E5M2FNUZ", "f8E5M2FNUZ"},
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
  checkRank(type.shape.size());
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
    throw Error("{}", describeWrongFile("a safetensors file", asText(file)));
  std::memcpy(&headerSize, file.data(), sizeof(headerSize));
  file = file.subspan(sizeof(headerSize));
  if (headerSize > kMaxHeaderBytes)
    throw Error("the safetensors header has {} bytes, and the limit is {}",
                headerSize, kMaxHeaderBytes);
  if (headerSize > file.size())
    throw Error("the file is truncated: its header has {} bytes, of {}",
                file.size(), headerSize);
  return {file.first(headerSize), file.subspan(headerSize)};
}

/// The length that a safetensors file starts with has zeros, and text has none.
static bool isIndex(std::string_view file) {
  std::string_view text = skipByteOrderMark(file);
  size_t start = text.find_first_not_of(" \t\r\n");
  return start != std::string_view::npos && text[start] == '{' &&
         file.substr(0, sizeof(uint64_t)).find('\0') == std::string_view::npos;
}

Metadata Parameters::load(const std::shared_ptr<FileContents> &file) {
  std::pair<Bytes, Bytes> parts = splitFile(file->getBytes());
  json header = about("malformed safetensors header",
                      [&] { return parseJSON(asText(parts.first)); });
  Metadata metadata;
  Parameters added;
  try {
    for (const auto &item : header["__metadata__"].items())
      if (item.value().is_string())
        metadata[item.key()] = item.value();
    header.erase("__metadata__");
    for (const auto &item : header.items()) {
      Entry entry = about(fmt::format("tensor '{}'", item.key()), [&] {
        return readEntry(item.value(), parts.second);
      });
      entry.file = file;
      std::string asState = kStatePrefix + item.key();
      added.add(metadata.contains(asState) ? asState : item.key(),
                std::move(entry));
    }
  } catch (const json::exception &error) {
    throw Error("malformed safetensors header: {}", error.what());
  }
  take(added);
  return metadata;
}

/// The index decides which shard a tensor is taken from, should two have it.
void Parameters::loadShards(std::string_view index, const std::string &folder) {
  json root = parseJSON(index);
  auto map = root.find("weight_map");
  if (map == root.end() || !map->is_object())
    throw Error("not a safetensors file: it is JSON, but has no `weight_map` "
                "as the index of shards has");
  std::map<std::string, Parameters> shards;
  Parameters added;
  for (const auto &item : map->items()) {
    if (!item.value().is_string())
      throw Error("expected the name of a file for '{}'", item.key());
    std::string path = std::filesystem::path(folder.empty() ? "." : folder) /
                       item.value().get<std::string>();
    if (!shards.contains(path)) {
      std::shared_ptr<FileContents> file = FileContents::read(path);
      about(path, [&] { shards[path].load(file); });
      paths.push_back(path);
    }
    const Entry *entry = shards[path].find(item.key());
    if (!entry)
      throw Error("the index has '{}' in '{}', which lacks it", item.key(),
                  path);
    added.add(item.key(), *entry);
  }
  take(added);
}

Metadata Parameters::load(const std::string &path) {
  std::shared_ptr<FileContents> file = FileContents::read(path);
  return about(path, [&] {
    Parameters added;
    Metadata metadata;
    std::string_view text = asText(file->getBytes());
    if (isIndex(text))
      added.loadShards(text, std::filesystem::path(path).parent_path());
    else
      metadata = added.load(file);
    Source source{path, added.getNames(), metadata.contains("rlx_checkpoint")};
    take(added);
    sources.push_back(std::move(source));
    paths.push_back(path);
    paths.insert(paths.end(), added.paths.begin(), added.paths.end());
    return metadata;
  });
}

void Parameters::take(Parameters &other) {
  for (const auto &[name, entry] : other.entries)
    if (entries.contains(name))
      throw Error("an earlier file also has a tensor '{}'", name);
  entries.merge(other.entries);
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
  for (const auto &[name, entry] : entries)
    if (!name.starts_with(kStatePrefix))
      names.push_back(name);
  return names;
}

/// `'a', 'b'`, cut short if there are many.
static std::string listNames(std::span<const std::string> names) {
  constexpr size_t limit = 8;
  std::string list = fmt::format(
      "'{}'", fmt::join(names.first(std::min(names.size(), limit)), "', '"));
  return names.size() > limit
             ? fmt::format("{} and {} more", list, names.size() - limit)
             : list;
}

static bool isPosition(std::string_view name) {
  constexpr std::string_view prefix = "arg";
  return name.starts_with(prefix) && name != prefix &&
         name.find_first_not_of("0123456789", prefix.size()) ==
             std::string_view::npos;
}

std::string
Parameters::checkLeftovers(const std::set<std::string> &used) const {
  auto isUsed = [&](const std::string &name) { return used.contains(name); };
  std::vector<std::string> left = getNames(), positions;
  std::erase_if(left, isUsed);
  std::ranges::copy_if(left, std::back_inserter(positions), isPosition);
  if (!positions.empty())
    throw Error(
        "no argument is left for {}, so the other positions may be wrong too. "
        "JAX drops the arguments that a function does not use, unless jax.jit "
        "is given keep_unused=True",
        listNames(positions));
  for (const Source &source : sources) {
    if (!source.names.empty() && std::ranges::none_of(source.names, isUsed))
      throw Error("'{}' binds nothing: the program has no argument or weight "
                  "named like its {}",
                  source.path, listNames(source.names));
    if (source.isCheckpoint)
      std::erase_if(left, [](std::string_view name) {
        return name.starts_with("optimizer.");
      });
  }
  return left.empty()
             ? ""
             : fmt::format("the program has no argument or weight for "
                           "the parameter{} {}",
                           left.size() == 1 ? "" : "s", listNames(left));
}

void readUnchanged(std::span<const Parameters::Entry> entries,
                   const std::function<void()> &read) {
  std::vector<std::shared_ptr<FileContents>> files(entries.size());
  std::ranges::transform(entries, files.begin(), &Parameters::Entry::file);
  readUnchanged(files, read);
}

void stream(const Parameters::Entry &entry,
            const std::function<void(Bytes)> &take) {
  if (entry.file)
    entry.file->stream(entry.view.getBytes(), take);
  else
    take(entry.view.getBytes());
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
  std::string text;
  try {
    text = header.dump();
  } catch (const json::exception &) {
    throw Error("cannot write '{}': a name is not UTF-8", path);
  }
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
