#include "common/row/hasher.h"

#include <array>
#include <numeric>
#include <random>
#include <set>

#include "common/base/pmac.h"
#include "common/base/text.h"
#include "tests/support/property.h"

namespace reckon {
namespace {

constexpr std::array kAlgorithms = {HashAlgorithm::kSha256, HashAlgorithm::kXxh3,
                                    HashAlgorithm::kPmac};

std::string Counting(size_t bytes) {
  std::string text(bytes, 0);
  std::iota(text.begin(), text.end(), 0);
  return text;
}

// These are the vectors that PMAC's authors publish for AES-128.
TEST(Pmac, GoldenVectors) {
  Pmac pmac(Load<Pmac::Key>(Counting(16).data()));
  for (const auto& [message, expected] : std::vector<std::pair<std::string, std::string>>{
           {"", "4399572cd6ea5341b8d35876a7098af7"},
           {Counting(3), "256ba5193c1b991b4df0c51f388a9e27"},
           {Counting(16), "ebbd822fa458daf6dfdad7c27da76338"},
           {Counting(20), "0412ca150bbf79058d8c75a58c993f55"},
           {Counting(32), "e97ac04e9e5e3399ce5355cd7407bc75"},
           {Counting(34), "5cba7d5eb24f7c86ccc54604e53d5512"},
           {std::string(1000, 0), "c2c9fa1d9985f6f0d2aff915a0e8d910"}}) {
    const Pmac::Block tag = pmac.TagsOf(std::array{std::string_view(message)}).front();
    EXPECT_EQ(Hex(BytesOf(Fingerprint{tag[0], tag[1]})), expected) << message.size();
  }
}

TEST(Hasher, EveryByteAndTheLengthAndTheSeedCount) {
  for (const HashAlgorithm algorithm : kAlgorithms) {
    const Hasher hasher(Seed{1}, algorithm);
    std::set<Fingerprint> seen;
    // The last is longer than what PMAC encrypts at a time.
    for (const size_t length : {0, 1, 15, 16, 17, 31, 32, 33, 100, 8300}) {
      std::string row(length, 0);
      ASSERT_TRUE(seen.insert(Hasher(Seed{2}, algorithm).FingerprintOf(row)).second);
      ASSERT_TRUE(seen.insert(hasher.FingerprintOf(row)).second);
      for (size_t place = length > 100 ? length - 150 : 0; place < length; row[place++] = 0) {
        row[place] = '\x80';
        ASSERT_TRUE(seen.insert(hasher.FingerprintOf(row)).second) << length << ' ' << place;
      }
    }
  }
}

RC_GTEST_PROP(Hasher, HashesManyRowsAsItDoesEach, (uint64_t seed)) {
  std::mt19937_64 random(seed);
  std::string bytes(20'000, 0);
  for (char& byte : bytes) byte = static_cast<char>(random());
  const size_t longest = *rc::gen::element(40, 200, 10'000);
  std::vector<std::string_view> rows(random() % (longest > 200 ? 8 : 150));
  std::vector<Entry> entries;
  for (std::string_view& row : rows) {
    row = std::string_view(bytes).substr(random() % 10'000, random() % longest);
    entries.push_back({.key = row, .copies = random() % 3 + 1});
  }
  for (const HashAlgorithm algorithm : kAlgorithms) {
    const Hasher hasher(Load<Seed>(bytes.data()), algorithm);
    const std::vector<Fingerprint> together = hasher.FingerprintsOf(rows);
    hasher.SetFingerprintsOfCopies(entries);
    for (size_t i = 0; i < rows.size(); ++i) {
      RC_ASSERT(together.at(i) == hasher.FingerprintOf(rows[i]));
      RC_ASSERT(entries[i].element.fingerprint ==
                hasher.FingerprintOf(std::string(rows[i]).append(BytesOf(entries[i].copies))));
    }
  }
}

}  // namespace
}  // namespace reckon
