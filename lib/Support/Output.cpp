#include "rlx/Support/Output.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/File.h"

#include <unistd.h>

using namespace rlxrt;

llvm::Error mlir::rlx::writeFile(StringRef path, StringRef contents) try {
  if (path == "-") {
    about("cannot write to the standard output",
          [&] { FileDescriptor(dup(STDOUT_FILENO)).write(asBytes(contents)); });
  } else {
    OutputFile file(path.str());
    file.write(asBytes(contents));
    file.commit();
  }
  return llvm::Error::success();
} catch (const std::exception &error) {
  return llvm::createStringError(llvm::Twine(error.what()));
}
