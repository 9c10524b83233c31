#include "rlx/Support/Output.h"

#include "rlx/Runtime/Core/File.h"

#include <map>
#include <mutex>

using namespace rlxrt;

static std::mutex inputsMutex;
/// The role of each path.
static std::map<std::string, std::string> protectedInputs;

void mlir::rlx::protectInput(StringRef role, StringRef path) {
  std::scoped_lock lock(inputsMutex);
  protectedInputs.emplace(path, role);
}

llvm::Error mlir::rlx::checkOutput(StringRef path) try {
  std::vector<NamedFile> inputs;
  std::scoped_lock lock(inputsMutex);
  inputs.reserve(protectedInputs.size());
  for (const auto &[input, role] : protectedInputs)
    inputs.push_back({role, input});
  NamedFile output{"the output", path.str()};
  checkOutputs({&output, 1}, inputs);
  return llvm::Error::success();
} catch (const std::exception &error) {
  return llvm::createStringError(llvm::Twine(error.what()));
}

llvm::Error mlir::rlx::writeFile(StringRef path, StringRef contents) try {
  if (llvm::Error error = checkOutput(path))
    return error;
  OutputFile file(path.str());
  file.write(asBytes(contents));
  file.commit();
  return llvm::Error::success();
} catch (const std::exception &error) {
  return llvm::createStringError(llvm::Twine(error.what()));
}
