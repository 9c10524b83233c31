#include "rlx/Runtime/Core/Error.h"

std::string rlxrt::Error::formatMessage(fmt::string_view format,
                                        fmt::format_args args) {
  return fmt::vformat(format, args);
}
