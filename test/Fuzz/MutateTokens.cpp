// Mutates MLIR by its tokens. Changed bytes seldom get past the parser, and so
// would leave the verifiers and the importers untried.

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"

#include <random>

using llvm::StringRef;
using Tokens = llvm::SmallVector<StringRef, 0>;

extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t maxSize);

static constexpr StringRef kNumbers[] = {"0",
                                         "1",
                                         "2",
                                         "3",
                                         "4",
                                         "7",
                                         "-1",
                                         "-2",
                                         "?",
                                         "65",
                                         "100000",
                                         "2147483648",
                                         "4611686018427387904",
                                         "9223372036854775807",
                                         "-9223372036854775808"};
static constexpr StringRef kElements[] = {
    "i1",  "i4",   "i8",  "i32", "i64", "ui8",   "ui64",     "si64",
    "i65", "bf16", "f16", "f32", "f64", "index", "f8E4M3FN", "complex<f32>"};

static bool isNumber(StringRef token) {
  return llvm::isDigit(token.back()) &&
         (llvm::isDigit(token.front()) || token.front() == '-');
}

/// In a shape, the `x` after an extent is a token.
static Tokens split(StringRef text) {
  Tokens tokens;
  while (!text.empty()) {
    size_t length = 1;
    if (text.starts_with("tensor<") || text.starts_with("!torch."))
      length = text.find_first_of(" <,)\n", 1);
    else if (llvm::isDigit(text.front()) || text.front() == '-')
      length = text.find_if_not(llvm::isDigit, 1);
    else if (text.front() == 'x' && !tokens.empty() &&
             (isNumber(tokens.back()) || tokens.back() == "?"))
      length = 1;
    else if (llvm::isAlpha(text.front()) || text.front() == '%')
      length = text.find_if_not(
          [](char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; }, 1);
    tokens.push_back(text.take_front(length));
    text = text.substr(length);
  }
  return tokens;
}

/// The whole of the tensor type that starts at `token`, if one does.
static StringRef getType(StringRef token, StringRef text) {
  StringRef rest = text.substr(token.data() - text.data());
  return token.ends_with("tensor") && rest.contains('>')
             ? rest.take_front(rest.find('>') + 1)
             : StringRef();
}

static std::string replaceAll(StringRef text, StringRef old, StringRef fresh) {
  Tokens parts;
  text.split(parts, old);
  return llvm::join(parts, fresh);
}

static std::string mutate(StringRef text, std::minstd_rand &random) {
  Tokens tokens = split(text);
  auto choose = [&](auto &list) { return list[random() % std::size(list)]; };
  auto find = [&](auto suits) {
    StringRef token = choose(tokens);
    for (int tries = 0; tries < 100 && !suits(token); ++tries)
      token = choose(tokens);
    return token;
  };
  auto replace = [&](StringRef old, const llvm::Twine &fresh) {
    size_t at = old.data() - text.data();
    return (text.take_front(at) + fresh + text.substr(at + old.size())).str();
  };
  auto isValue = [](StringRef token) { return token.starts_with("%"); };
  auto isWord = [](StringRef token) { return llvm::isAlpha(token.front()); };
  auto isType = [&](StringRef token) { return !getType(token, text).empty(); };
  auto isElement = [](StringRef t) { return llvm::is_contained(kElements, t); };

  StringRef number = find(isNumber), type = getType(find(isType), text);
  switch (random() % 9) {
  case 0:
    return replace(number, choose(kNumbers));
  case 1:
    return replace(number, number + ", " + choose(kNumbers));
  case 2:
    return replace(find(isValue), find(isValue));
  case 3:
    return replace(find(isWord), find(isWord));
  case 4: // Drops an entry of a list.
    return replace(
        text.substr(find([](StringRef t) { return t == ","; }).data() -
                    text.data())
            .take_until([first = true](char c) mutable {
              return !std::exchange(first, false) &&
                     StringRef(",])}>:\n").contains(c);
            }),
        "");
  // The rest change every place alike, so that the program's types still agree.
  case 5:
    return replaceAll(text, find(isElement), choose(kElements));
  case 6: {
    StringRef fresh = choose(kNumbers);
    llvm::replace(tokens, number, fresh);
    return llvm::join(tokens, "");
  }
  case 7:
    return type.empty() ? text.str()
                        : replaceAll(text, type, getType(find(isType), text));
  default:
    return type.empty() ? text.str()
                        : replaceAll(text, type, mutate(type, random));
  }
}

extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size,
                                          size_t maxSize, unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 5 == 0)
    return LLVMFuzzerMutate(data, size, maxSize);
  std::string text = mutate({data, size}, random);
  return text.copy(data, maxSize);
}
