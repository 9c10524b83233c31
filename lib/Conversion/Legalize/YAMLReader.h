#ifndef RLX_LIB_CONVERSION_LEGALIZE_YAMLREADER_H
#define RLX_LIB_CONVERSION_LEGALIZE_YAMLREADER_H

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/YAMLParser.h"

namespace mlir::rlx {

/// Reads a file that people write, and reports its problems with their lines.
/// A node can be read only once, and only while it is being visited.
class YAMLReader {
public:
  using Node = llvm::yaml::Node;
  using Field = std::pair<StringRef, std::function<void(Node *)>>;

  YAMLReader(llvm::MemoryBufferRef buffer, MLIRContext *context);

  /// Reads the file's one mapping. Fails if anything at all was reported.
  LogicalResult readDocument(ArrayRef<Field> fields,
                             function_ref<void(Node *)> finish);

  /// Calls the field that each key names.
  void readFields(Node *node, StringRef what, ArrayRef<Field> fields);
  void readList(Node *node, StringRef what,
                function_ref<void(Node *)> readItem);
  std::optional<std::string> readText(Node *node, StringRef what);
  /// One of `known`, with or without `prefix`. A misspelling gets the nearest.
  std::optional<std::string> readName(Node *node, StringRef what,
                                      ArrayRef<StringRef> known,
                                      StringRef prefix = "");
  bool readFlag(Node *node);
  /// A whole number that is not negative.
  int64_t readCount(Node *node, StringRef what);

  Location getLocation(Node *node);
  InFlightDiagnostic emitError(Location loc);
  InFlightDiagnostic emitError(Node *node) {
    return emitError(getLocation(node));
  }

private:
  Location getLocation(unsigned line, unsigned column);

  MLIRContext *context;
  llvm::MemoryBufferRef buffer;
  llvm::SourceMgr sources;
  int numErrors = 0;
  bool hasSyntaxError = false;
};

} // namespace mlir::rlx

#endif // RLX_LIB_CONVERSION_LEGALIZE_YAMLREADER_H
