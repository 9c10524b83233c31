#include "rlx/Runtime/Core/JSON.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/FileKind.h"
#include "rlx/Runtime/Limits.h"

#include <set>

using nlohmann::json;

namespace rlxrt {
namespace {

/// A pass of its own, since the parser's callback takes quadratic time.
class Checker final : public json::json_sax_t {
  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(int64_t) override { return true; }
  bool number_unsigned(uint64_t) override { return true; }
  bool number_float(double, const std::string &) override { return true; }
  bool string(std::string &) override { return true; }
  bool binary(json::binary_t &) override { return true; }

  bool start_array(size_t) override {
    if (keys.size() == kMaxNesting)
      throw Error("the JSON is nested more than {} deep", kMaxNesting);
    keys.emplace_back();
    return true;
  }
  bool end_array() override {
    keys.pop_back();
    return true;
  }
  bool start_object(size_t size) override { return start_array(size); }
  bool end_object() override { return end_array(); }

  bool key(std::string &name) override {
    if (!keys.back().insert(name).second)
      throw Error("the key '{}' is given twice", name);
    return true;
  }

  bool parse_error(size_t, const std::string &,
                   const json::exception &error) override {
    // Without the library's number for it, and without all of a long token.
    std::string_view reason = error.what();
    throw Error("not JSON: {}", reason.substr(reason.find(' ') + 1, 200));
  }

  /// Of each open object or array.
  std::vector<std::set<std::string>> keys;
};

} // namespace

json parseJSON(std::string_view text) {
  if (!describeFileKind(text).empty())
    throw Error("{}", describeWrongFile("JSON", text));
  if (text.size() > kMaxHeaderBytes)
    throw Error("the JSON has {} bytes, and the limit is {}", text.size(),
                kMaxHeaderBytes);
  Checker checker;
  json::sax_parse(text, static_cast<json::json_sax_t *>(&checker));
  return json::parse(text);
}

} // namespace rlxrt
