#ifndef RLX_RUNTIME_CORE_JSON_H
#define RLX_RUNTIME_CORE_JSON_H

#include <nlohmann/json.hpp>

namespace rlxrt {

/// Throws an `Error` unless `text` is JSON within the limits, in which no
/// object has a key twice: which of the two values is meant, nobody could tell.
nlohmann::json parseJSON(std::string_view text);

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_JSON_H
