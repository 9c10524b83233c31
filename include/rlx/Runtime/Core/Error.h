#ifndef RLX_RUNTIME_CORE_ERROR_H
#define RLX_RUNTIME_CORE_ERROR_H

#include <fmt/format.h>

#include <stdexcept>

namespace rlxrt {

/// Input that the runtime refuses, or a resource that it cannot get. This is
/// thrown within the runtime, and never across generated code or a C API.
class Error : public std::runtime_error {
public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args &&...args)
      : std::runtime_error(
            formatMessage(format, fmt::make_format_args(args...))) {}

private:
  /// This is out of line, since each source that formats text itself compiles
  /// all of fmt, which takes seconds.
  static std::string formatMessage(fmt::string_view format,
                                   fmt::format_args args);
};

/// Runs `action`, and puts `subject` in front of any error that it throws.
template <typename Action>
auto about(std::string_view subject, Action action) {
  try {
    return action();
  } catch (const Error &error) {
    throw Error("{}: {}", subject, error.what());
  }
}

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_ERROR_H
