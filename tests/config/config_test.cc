#include "common/config/config.h"

#include "tests/support/testing.h"

namespace reckon {
namespace {

absl::StatusOr<Config> Parse(const std::string& more) {
  return ParseConfig(R"(node = "primary"
state_dir = "state"
listen = "unix:run/reckon.sock"
seed = "5f0c9e2a71d84b36a1c07e55d2f9b843"
)" + more,
                     "/etc/reckon");
}

TEST(Config, ReadsEveryKeyAndAnchorsPaths) {
  const Config config = Must(Parse(R"(
metrics = "[::1]:9464"
memory = "1GiB"
tls = { ca = "ca.crt", cert = "/certs/tls.crt", key = "tls.key" }
[peers]
replica = ["one.internal:7070", "unix:/run/two.sock"]
[datasets.orders]
url = "sqlite:shop.db"
tables = ["*"]
exclude_tables = "tmp_*"
key = "id"
exclude = ["synced"]
types = { id = "uuid", tags = "text[]" }
hash = "xxh3"
share_values = true
)"));
  EXPECT_EQ(config.listen.at(0).text(), "unix:/etc/reckon/run/reckon.sock");
  EXPECT_EQ(config.metrics.value_or(Address()).text(), "[::1]:9464");
  EXPECT_EQ(config.memory_bytes, 1 << 30);
  EXPECT_EQ(config.tls.value_or(TlsFiles()).cert, "/certs/tls.crt");
  EXPECT_EQ(config.peers.at("replica").at(0).host(), "one.internal");
  const DatasetConfig& orders = config.datasets.at("orders");
  EXPECT_EQ(orders.url, "sqlite:/etc/reckon/shop.db");
  EXPECT_THAT(orders.exclude_tables, ElementsAre("tmp_*"));
  EXPECT_THAT(orders.spec.rules.key, ElementsAre("id"));
  EXPECT_EQ(orders.spec.rules.types.at("tags"), (Type{Kind::kText, true}));
  EXPECT_EQ(orders.hash, HashAlgorithm::kXxh3);
  EXPECT_TRUE(orders.share_values);
}

TEST(Config, NamesTheKeyThatIsWrong) {
  const std::string dataset = "[datasets.d]\nurl = 'sqlite:x'\n";
  for (const auto& [toml, message] : std::vector<std::pair<std::string, std::string>>{
           {"metrix = 'x'", "line 5: metrix: unknown key"},
           {dataset + "tabel = 't'", "line 7: datasets.d.tabel: unknown key"},
           {dataset, "datasets.d.table: a dataset has either"},
           {dataset + "table = 5", "datasets.d.table: it must be text"},
           {dataset + "table = 't'\nshare_values = 'yes'",
            "share_values: it must be true or false"},
           {dataset + "table = 't'\ntypes.id = 'int'",
            "datasets.d.types.id: it must be text, number"},
           {"[datasets.d]\nurl = 'oracle://x'\ntable = 't'", "datasets.d.url: a source is a URL"},
           {"[datasets.'../d']", "is not a name"},
           {"peers.replica = 'host:7070'", "peers.replica: a TCP address needs mutual TLS"},
           {"peers.replica = 'host'", "\"host\" is not an address"},

           {"[tls]\nca = 'ca.crt'", "tls.cert: it is missing"},
           {"memory = '5'", "is not a size"},
           {"node = 'again'", "line 5"}}) {
    EXPECT_THAT(Outcome(Parse(toml)), HasSubstr(message));
  }
  EXPECT_THAT(Outcome(ParseConfig("", "")), HasSubstr("node: it is missing"));
}

}  // namespace
}  // namespace reckon
