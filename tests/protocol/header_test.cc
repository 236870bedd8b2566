#include "common/protocol/header.h"

#include "common/protocol/limits.h"
#include "tests/support/fake_side.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

std::string RefusalOfField(void (*change)(v1::Header&)) {
  v1::Header target = MakeHeader(FakeIdentity());
  change(target);
  return MessageOf(CheckHeaders(MakeHeader(FakeIdentity()), target));
}

std::string RefusalOf(void (*change)(Identity&)) {
  return MessageOf(RunExchange({{}}, {{.adjust_identity = change}}).status);
}

v1::ExchangeRequest OpenRequest() {
  v1::ExchangeRequest request;
  request.mutable_open()->set_min_version(kMinProtocolVersion);
  request.mutable_open()->set_max_version(kMaxProtocolVersion);
  return request;
}

TEST(Header, EachFieldIsRefusedWithBothValues) {
  EXPECT_EQ(RefusalOfField([](v1::Header&) {}), "");
  EXPECT_EQ(RefusalOfField([](v1::Header& h) { h.set_canonical_version(9); }),
            "the canonicalization version is 1 on the source and 9 on the target");
  EXPECT_EQ(RefusalOfField([](v1::Header& h) { h.set_key_encoding(9); }),
            "the key encoding is 1 on the source and 9 on the target");
  EXPECT_EQ(RefusalOfField([](v1::Header& h) { h.set_partition_version(9); }),
            "the partition version is 1 on the source and 9 on the target");
  EXPECT_EQ(RefusalOfField([](v1::Header& h) { h.set_bucket_count(9); }),
            "the bucket count is 1024 on the source and 9 on the target");
  EXPECT_THAT(
      RefusalOfField([](v1::Header& h) { h.set_schema_id("9"); }),
      testing::MatchesRegex("the schema id is [0-9a-f]+ on the source and 9 on the target"));
  EXPECT_EQ(RefusalOf([](Identity& i) { i.dataset = "other"; }),
            "the dataset is shop on the source and other on the target");
  EXPECT_EQ(RefusalOf([](Identity& i) { i.hasher = Hasher(Seed{}, HashAlgorithm::kXxh3); }),
            "the set of hash algorithms is sha256+xxh3 on the source and xxh3+xxh3 on the target");
  EXPECT_THAT(
      RefusalOf([](Identity& i) { i.hasher = Hasher(Seed{1}, HashAlgorithm::kSha256); }),
      testing::MatchesRegex("the seed id is [0-9a-f]+ on the source and [0-9a-f]+ on the target"));
}

TEST(Header, ASchemaIsRefusedByColumnWithTheLineToAdd) {
  EXPECT_EQ(RefusalOf([](Identity& i) {
              i.schema.columns.push_back({"note", {}});
            }),
            "the target has column \"note\" and the source does not; to compare the rest, under "
            "[datasets.shop] on the target, add: exclude = [\"note\"]");
  EXPECT_EQ(RefusalOf([](Identity& i) { i.schema.columns[0].type = {}; }),
            "column \"id\" is number on the source and text on the target; under [datasets.shop] "
            "on the target, add: types = { \"id\" = \"number\" }");
  EXPECT_EQ(RefusalOf([](Identity& i) { i.schema.columns[0].type = {Kind::kDate}; }),
            "column \"id\" is number on the source and date on the target; under [datasets.shop] "
            "on both sides, add: types = { \"id\" = \"text\" }");
  EXPECT_EQ(RefusalOf([](Identity& i) { i.schema.key = {}; }),
            "the key is [\"id\"] on the source and none on the target; under [datasets.shop] on "
            "the target, add: key = [\"id\"]");
}

TEST(Header, ARefusingSideSendsNoSummary) {
  v1::ExchangeRequest request = OpenRequest();
  *request.mutable_open()->mutable_source() = MakeHeader(FakeIdentity());
  request.mutable_open()->mutable_source()->set_seed_id("other");
  const std::unique_ptr<Channel> channel = FakeChannel({NumberedRows(3)});
  Must(channel->Send(request));
  EXPECT_TRUE(Must(channel->Receive()).has_header());
  EXPECT_EQ(Must(channel->Receive()).failure().reason(), "incompatible");
  EXPECT_FALSE(channel->Receive().ok());
}

TEST(Header, ShardsThatDisagreeAreNotMerged) {
  const FakeCopy other{.adjust_identity = [](Identity& i) { i.dataset = "other"; }};
  EXPECT_THAT(Outcome(RunExchange({{}, other}, {{}}).status),
              AllOf(HasSubstr("shard0 and shard1"), HasSubstr("the dataset is shop")));
}

TEST(Header, ADaemonIsNotComparedWithItself) {
  const FakeCopy copy{.adjust_identity = [](Identity& i) { i.instance = 7; }};
  EXPECT_THAT(Outcome(RunExchange({copy}, {copy}).status), HasSubstr("the same daemon"));
}

TEST(Header, TheProtocolVersionIsNegotiated) {
  const auto answer = [](uint32_t lowest, uint32_t highest) {
    v1::ExchangeRequest request;
    request.mutable_open()->set_min_version(lowest);
    request.mutable_open()->set_max_version(highest);
    const std::unique_ptr<Channel> channel = FakeChannel({});
    Must(channel->Send(request));
    return Must(channel->Receive());
  };
  EXPECT_EQ(answer(1, 99).header().protocol_version(), kMaxProtocolVersion);
  EXPECT_THAT(answer(98, 99).failure().message(), HasSubstr("98 to 99 on the caller and 1 to 1"));
}

TEST(Responder, RefusesRequestsOutsideOfItsLimits) {
  using Change = void (*)(v1::ExchangeRequest&);
  for (const Change change : std::initializer_list<Change>{
           [](v1::ExchangeRequest&) {}, [](v1::ExchangeRequest& r) { r = OpenRequest(); },
           [](v1::ExchangeRequest& r) { r.mutable_digests()->mutable_parents()->set_bits(12); },
           [](v1::ExchangeRequest& r) { r.mutable_elements()->mutable_scope()->add_steps(1); },
           [](v1::ExchangeRequest& r) { r.mutable_cells()->add_parts()->set_count(UINT32_MAX); },
           [](v1::ExchangeRequest& r) { r.mutable_keys()->mutable_tokens()->Resize(2, 5); }}) {
    const std::unique_ptr<Channel> channel = FakeChannel({});
    Must(channel->Send(OpenRequest()));
    while (channel->Receive().ok()) {
    }
    v1::ExchangeRequest request;
    change(request);
    Must(channel->Send(request));
    EXPECT_EQ(Must(channel->Receive()).failure().reason(), "protocol_error")
        << request.DebugString();
  }
}

}  // namespace
}  // namespace reckon
