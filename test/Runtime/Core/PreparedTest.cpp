#include "Runtime/Helpers.h"

#include "rlx/Runtime/Core/Prepared.h"

#include <cstring>

using namespace rlxrt;

/// Pieces of 5,000 bytes, which differ only in their last.
static std::shared_ptr<Prepared> prepare(std::string_view ends) {
  auto prepared =
      std::make_shared<Prepared>(std::vector<int64_t>(ends.size(), 5000));
  for (size_t index = 0; index < ends.size(); ++index) {
    std::memset(prepared->get(index), 7, 5000);
    prepared->get(index)[4999] = static_cast<std::byte>(ends[index]);
  }
  return prepared;
}

TEST(Prepared, SharesEqualPiecesAndOutlivesTheirMaker) {
  std::shared_ptr<Prepared> first = prepare("ab"), second = prepare("bca");
  std::weak_ptr<const Prepared> others[] = {prepare("c"), first};
  second->share(others);
  EXPECT_EQ(second->get(0), first->get(1));
  EXPECT_EQ(second->get(2), first->get(0));
  first.reset();
  for (size_t index = 0; index < 3; ++index)
    EXPECT_EQ(static_cast<char>(second->get(index)[4999]), "bca"[index]);
}
