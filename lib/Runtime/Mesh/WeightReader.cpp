#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Mesh/Worker.h"

namespace rlxrt {

static Parameters::Entry findTensor(const Parameters &parameters,
                                    const std::string &name) {
  const Parameters::Entry *entry = parameters.find(name);
  if (!entry)
    throw Error("there is no tensor '{}'", name);
  entry->view.checkIsOnHost();
  return *entry;
}

Parameters::Entry WeightReader::open(const WeightSource &source, bool &isRaw) {
  std::string rest;
  auto hasScheme = [&](std::string_view scheme) {
    bool matches = source.uri.starts_with(scheme);
    if (matches)
      rest = source.uri.substr(scheme.size());
    return matches;
  };
  isRaw = hasScheme("file://");
  if (isRaw) {
    std::shared_ptr<FileContents> &file = rawFiles[rest];
    if (!file)
      file = FileContents::read(rest);
    Bytes bytes = file->getBytes();
    return {{},
            {{findElementType("ui8"), {std::ssize(bytes)}}, bytes.data()},
            file,
            {}};
  }
  if (hasScheme("safetensors://")) {
    size_t mark = rest.rfind('#');
    if (mark == std::string::npos)
      throw Error("expected safetensors://PATH#TENSOR");
    auto [file, isNew] = safetensorsFiles.try_emplace(rest.substr(0, mark));
    if (isNew)
      file->second.load(file->first);
    return findTensor(file->second, rest.substr(mark + 1));
  }
  if (hasScheme(kParameterScheme))
    return findTensor(worker.parameters, rest);
  if (!worker.resolve)
    throw Error("the scheme is unknown, and there is no resolver");
  SharedTensor tensor = worker.resolve(source);
  return {{}, tensor.view, {}, tensor.owner};
}

static std::string describe(const Parameters::Entry &entry) {
  return entry.view.type.element ? entry.view.type.str() : entry.dtype;
}

Parameters::Entry WeightReader::read(const WeightSource &weight,
                                     const TensorType &type) {
  return about(
      fmt::format("the weight '{}' at '{}'", weight.name, weight.uri), [&] {
        bool isRaw = false;
        Parameters::Entry entry = open(weight, isRaw);
        if (isRaw && !type.isStatic())
          throw Error("raw bytes do not tell the extents of {}", type.str());
        if (isRaw && entry.view.type.getByteSize() != type.getByteSize())
          throw Error("{} takes {} bytes, but the file has {}", type.str(),
                      type.getByteSize(), entry.view.type.getByteSize());
        if (isRaw)
          entry.view.type = type;
        if (!type.accepts(entry.view.type))
          throw Error("expected {}, got {}", type.str(), describe(entry));
        return entry;
      });
}

Parameters::Entry WeightReader::readElements(const WeightSource &source,
                                             const ElementType &element) {
  bool isRaw = false;
  Parameters::Entry entry = open(source, isRaw);
  if (!isRaw && entry.view.type.element != &element)
    throw Error("expected elements of {}, got {}", element.name,
                describe(entry));
  return entry;
}

} // namespace rlxrt
