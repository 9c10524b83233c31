#include "YAMLReader.h"

#include "rlx/Runtime/Core/FileKind.h"
#include "rlx/Runtime/Limits.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;
using namespace mlir::rlx;
namespace yaml = llvm::yaml;

/// More would be of a file that is something else altogether.
static constexpr int kMaxErrors = 50;

static bool isTooDeep(yaml::Node *node, int depth) {
  if (depth > rlxrt::kMaxNesting)
    return true;
  if (auto *list = dyn_cast_if_present<yaml::SequenceNode>(node))
    for (yaml::Node &item : *list)
      if (isTooDeep(&item, depth + 1))
        return true;
  if (auto *mapping = dyn_cast_if_present<yaml::MappingNode>(node))
    for (yaml::KeyValueNode &entry : *mapping)
      if (isTooDeep(entry.getKey(), depth + 1) ||
          isTooDeep(entry.getValue(), depth + 1))
        return true;
  return false;
}

/// LLVM's parser recurses without a limit when it skips a node.
static bool isTooDeep(llvm::MemoryBufferRef buffer) {
  llvm::SourceMgr silent;
  silent.setDiagHandler([](const llvm::SMDiagnostic &, void *) {});
  yaml::Stream stream(buffer, silent);
  for (yaml::Document &document : stream)
    if (isTooDeep(document.getRoot(), 0))
      return true;
  return false;
}

YAMLReader::YAMLReader(llvm::MemoryBufferRef buffer, MLIRContext *context)
    : context(context), buffer(buffer) {
  sources.setDiagHandler(
      [](const llvm::SMDiagnostic &error, void *self) {
        auto &reader = *static_cast<YAMLReader *>(self);
        reader.emitError(
            reader.getLocation(error.getLineNo(), error.getColumnNo() + 1))
            << "not valid YAML: " << error.getMessage().str();
        reader.hasSyntaxError = true;
      },
      this);
}

Location YAMLReader::getLocation(unsigned line, unsigned column) {
  return FileLineColLoc::get(context, buffer.getBufferIdentifier(), line,
                             column);
}

Location YAMLReader::getLocation(Node *node) {
  SMLoc start = node ? node->getSourceRange().Start : SMLoc();
  if (!start.isValid() || !sources.FindBufferContainingLoc(start))
    return getLocation(1, 1);
  auto [line, column] = sources.getLineAndColumn(start);
  return getLocation(line, column);
}

InFlightDiagnostic YAMLReader::emitError(Location loc) {
  // What the parser makes of the text after a syntax error means nothing.
  return ++numErrors > kMaxErrors || hasSyntaxError ? InFlightDiagnostic()
                                                    : mlir::emitError(loc);
}

std::optional<std::string> YAMLReader::readText(Node *node, StringRef what) {
  auto *scalar = dyn_cast_if_present<yaml::ScalarNode>(node);
  SmallString<32> storage;
  StringRef text = scalar ? scalar->getValue(storage) : StringRef();
  if (!text.empty())
    return text.str();
  emitError(node) << "expected " << what.str();
  return std::nullopt;
}

std::optional<std::string> YAMLReader::readName(Node *node, StringRef what,
                                                ArrayRef<StringRef> known,
                                                StringRef prefix) {
  std::optional<std::string> text = readText(node, "one " + what.str());
  if (!text)
    return std::nullopt;
  StringRef name = *text;
  name.consume_front(prefix);
  if (llvm::is_contained(known, name))
    return name.str();
  if (numErrors >= kMaxErrors)
    return std::nullopt;
  constexpr size_t maxLength = 100;
  name = name.take_front(maxLength);
  StringRef nearest = *llvm::min_element(known, [&](StringRef a, StringRef b) {
    return name.edit_distance_insensitive(a) <
           name.edit_distance_insensitive(b);
  });
  emitError(node) << "unknown " << what << " '" << name.str()
                  << "'; the nearest is '" << nearest << "'";
  return std::nullopt;
}

bool YAMLReader::readFlag(Node *node) {
  std::optional<std::string> text = readText(node, "true or false");
  std::optional<bool> flag = text ? yaml::parseBool(*text) : false;
  if (!flag)
    emitError(node) << "expected true or false, got '" << *text << "'";
  return flag.value_or(false);
}

int64_t YAMLReader::readCount(Node *node, StringRef what) {
  std::optional<std::string> text = readText(node, what);
  int64_t count = 0;
  if (text && (StringRef(*text).getAsInteger(10, count) || count < 0))
    emitError(node) << "expected " << what.str() << ", got '" << *text << "'";
  return count;
}

void YAMLReader::readList(Node *node, StringRef what,
                          function_ref<void(Node *)> readItem) {
  auto *list = dyn_cast_if_present<yaml::SequenceNode>(node);
  if (!list) {
    emitError(node) << "expected a list of " << what;
    return;
  }
  for (Node &item : *list)
    readItem(&item);
}

void YAMLReader::readFields(Node *node, StringRef what,
                            ArrayRef<Field> fields) {
  auto *mapping = dyn_cast_if_present<yaml::MappingNode>(node);
  if (!mapping) {
    emitError(node) << "expected " << what;
    return;
  }
  SmallVector<StringRef> keys;
  for (const Field &field : fields)
    keys.push_back(field.first);
  llvm::StringSet<> seen;
  for (yaml::KeyValueNode &entry : *mapping) {
    std::optional<std::string> key = readName(entry.getKey(), "key", keys);
    if (key && !seen.insert(*key).second)
      emitError(entry.getKey()) << "the key '" << *key << "' is given twice";
    else if (key)
      fields[llvm::find(keys, *key) - keys.begin()].second(entry.getValue());
  }
}

LogicalResult YAMLReader::readDocument(ArrayRef<Field> fields,
                                       function_ref<void(Node *)> finish) {
  StringRef text = buffer.getBuffer();
  Location start = getLocation(1, 1);
  if (text.contains('\0') || !rlxrt::describeFileKind(text).empty())
    return emitError(start) << rlxrt::describeWrongFile("YAML in UTF-8", text);
  if (text.size() > rlxrt::kMaxDescriptionBytes)
    return emitError(start) << "the file has more than the limit of "
                            << rlxrt::kMaxDescriptionBytes << " bytes";
  if (isTooDeep(buffer))
    return emitError(start)
           << "the file is nested more than " << rlxrt::kMaxNesting << " deep";
  yaml::Stream stream(buffer, sources);
  yaml::document_iterator document = stream.begin();
  Node *root = document->getRoot();
  readFields(root, "lines like `key: value`", fields);
  finish(root);
  if (numErrors != 0)
    return failure();
  ++document;
  if (document != stream.end() &&
      !isa_and_present<yaml::NullNode>(document->getRoot()))
    emitError(document->getRoot()) << "expected only one document in the file";
  return failure(numErrors != 0);
}
