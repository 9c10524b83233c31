#include "rlx/Runtime/Core/Stage.h"

#include "rlx/Runtime/Core/Error.h"

#include <utility>

namespace rlxrt {

BoardDescriptor BoardDescriptor::read(const RlxBoardDescriptor &given) {
  if (!given.stageId || !*given.stageId)
    throw Error("the board's descriptor has no stage id");
  if (!given.dtype || !findElementType(given.dtype))
    throw Error("the board '{}' has the unknown dtype '{}'", given.stageId,
                given.dtype ? given.dtype : "");
  for (size_t count : {given.inputElems, given.outputElems})
    if (count == 0 || !std::in_range<int64_t>(count))
      throw Error("the board '{}' cannot have {} elems", given.stageId, count);
  return {given.stageId, static_cast<int64_t>(given.inputElems),
          static_cast<int64_t>(given.outputElems), given.dtype,
          given.target ? given.target : ""};
}

BoardLibrary::BoardLibrary(const std::string &path)
    : library(SharedObject::asFile(path)),
      driver(library.getFunction<decltype(&rlxGetBoardDriver)>(
          "rlxGetBoardDriver")()) {
  if (!driver || driver->version != RLX_BOARD_VERSION)
    throw Error("the driver has version {}, but this runtime calls version {}",
                driver ? driver->version : 0, RLX_BOARD_VERSION);
  if (!driver->open || !driver->getStageId || !driver->execute ||
      !driver->close)
    throw Error("the driver lacks one of its functions");
}

} // namespace rlxrt
