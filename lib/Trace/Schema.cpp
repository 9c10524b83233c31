#include "Schema.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::rlx;
using Kind = OpParameter::Kind;
using llvm::createStringError;

static const OpSchema *findSchema(StringRef name) {
  static const OpSchema schemas[] = {
#include "OpSchemas.inc"
  };
  const OpSchema *found = llvm::find_if(
      schemas, [&](const OpSchema &schema) { return schema.name == name; });
  return found == std::end(schemas) ? nullptr : found;
}

SmallVector<StringRef> OpParameter::getCases() const {
  return llvm::to_vector(llvm::split(cases, ' '));
}

static StringRef takeBareWord(StringRef &text) {
  text = text.ltrim();
  StringRef word = text.take_until([](char c) {
    return llvm::isSpace(c) || StringRef("=,[]\"").contains(c);
  });
  text = text.drop_front(word.size());
  return word;
}

/// In quotes, a backslash makes the next character plain.
static std::optional<std::string> takeWord(StringRef &text) {
  if (StringRef word = takeBareWord(text); !word.empty())
    return word.str();
  if (!text.consume_front("\""))
    return std::nullopt;
  for (std::string word; !text.empty(); text = text.drop_front()) {
    if (text.consume_front("\""))
      return word;
    if (text.consume_front("\\") && text.empty())
      break;
    word += text.front();
  }
  return std::nullopt;
}

static std::optional<OpRequest::Words> takeValue(StringRef &text) {
  auto take = [&](StringRef token) {
    text = text.ltrim();
    return text.consume_front(token);
  };
  if (!take("="))
    return OpRequest::Words{"true"};
  bool isList = take("[");
  OpRequest::Words words;
  if (isList && take("]"))
    return words;
  do {
    std::optional<std::string> word = takeWord(text);
    if (!word)
      return std::nullopt;
    words.push_back(*word);
  } while (isList && take(","));
  return !isList || take("]") ? std::optional(words) : std::nullopt;
}

static llvm::Error assignOperands(OpRequest &request, size_t numOperands) {
  OpRequest::Words rest;
  for (size_t position : llvm::reverse(llvm::seq(numOperands)))
    rest.push_back("%" + std::to_string(position));
  for (const auto &argument : request.arguments)
    for (const std::string &word : argument.second)
      llvm::erase(rest, word);

  for (const OpParameter &parameter : request.schema->parameters) {
    if (request.arguments.contains(parameter.name))
      continue;
    if (rest.empty() || parameter.kind > Kind::Extent) {
      if (parameter.isRequired)
        return createStringError("`" + parameter.name + "` is missing");
      continue;
    }
    do
      request.arguments[parameter.name].push_back(rest.pop_back_val());
    while (parameter.kind == Kind::Tensors && !rest.empty());
  }
  return rest.empty() ? llvm::Error::success()
                      : createStringError("the operand " + rest.back() +
                                          " is one too many");
}

llvm::Expected<OpRequest> OpRequest::parse(StringRef text, size_t numOperands) {
  StringRef name = takeBareWord(text);
  OpRequest request{findSchema(name)};
  for (StringRef family : {"unary", "binary", "compare"}) {
    const OpSchema *schema = findSchema(family);
    if (!request.schema &&
        llvm::is_contained(schema->parameters.front().getCases(), name)) {
      request.schema = schema;
      request.arguments["kind"] = {name.str()};
    }
  }
  if (!request.schema)
    return createStringError("there is no such op");

  while (!text.ltrim().empty()) {
    StringRef start = text.ltrim(), key = takeBareWord(text);
    std::optional<Words> value = takeValue(text);
    if (key.empty() || !value)
      return createStringError("expected `name=value` at '" + start + "'");
    auto names =
        llvm::map_to_vector(request.schema->parameters,
                            [](const OpParameter &p) { return p.name; });
    if (key != "type" && !llvm::is_contained(names, key))
      return createStringError("there is no `" + key + "`; the op takes " +
                               llvm::join(names, ", "));
    if (!request.arguments.try_emplace(key, *value).second)
      return createStringError("`" + key + "` is given twice");
  }
  if (llvm::Error error = assignOperands(request, numOperands))
    return error;
  return request;
}
