#include "common/source/topology.h"

#include <google/protobuf/text_format.h>

#include "common/compare/repair_policy.h"
#include "common/source/links/gtids.h"
#include "common/source/links/mysql.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

v1::Position Parse(const std::string& text) {
  v1::Position position;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &position)) << text;
  return position;
}

v1::Position Postgres(const std::string& text) {
  return Parse("engine: ENGINE_POSTGRESQL " + text);
}

// Server number `id`. Its GTIDs are spelled as the server does, with "u-ID" for a UUID.
v1::Position Mysql(int id, const std::string& text, const std::string& gtids = "") {
  const bool is_mariadb = !gtids.empty() && gtids.find(':') == std::string::npos;
  v1::Position position =
      Parse(fmt::format("engine: ENGINE_MYSQL server_id: {0} log: '{1}{0}' can_feed: true {2}", id,
                        is_mariadb ? "" : "u-", text));
  for (const v1::Position::Stream& stream : mysql::ParseGtids(gtids)) {
    if (stream.writer() == position.log() || !is_mariadb) *position.add_streams() = stream;
    if (stream.writer() != position.log()) *position.add_applied_streams() = stream;
  }
  return position;
}

std::string ChannelTo(int id, int applied = 0) {
  return fmt::format(" channels {{ upstream_id: {0} applied: {1} received: {1} }} ", id, applied);
}

constexpr const char* kHidden = " missing_grant: 'GRANT' ";

Relation RelationOf(const v1::Position& source, const v1::Position& target) {
  const std::array sides = {Positions{source}, Positions{target}};
  return Relate({sides, sides});
}

// What a comparison waits for, and then what a repair with no options does.
std::string Decide(const v1::Position& source, const v1::Position& target) {
  const Relation relation = RelationOf(source, target);
  std::string waits = "nothing";
  if (relation[kTarget].has_position) waits = relation[kSource].has_position ? "both" : "target";
  if (relation[kSource].has_position && !relation[kTarget].has_position) waits = "source";
  if (relation.lag_is_unknown()) waits = "unknown";
  if (!CheckDirection(relation).ok()) return waits + ", refuses";
  return waits + (CheckWritable(relation, {}, {}).ok() ? ", writes" : ", asks");
}

std::string ShortfallOf(const v1::Position& source, const v1::Position& target) {
  const Positions leader = {source};
  return Shortfall(RelationOf(source, target)[kTarget], target, {leader, leader, leader});
}

TEST(Topology, AStandbyCountsOnlyInThisLog) {
  const v1::Position primary = Postgres("log: 'a' timeline: 2 offset: 90 has_replicas: true");
  const auto standby = [](const std::string& text) { return Postgres("standby: true " + text); };
  EXPECT_EQ(ShortfallOf(primary, standby("log: 'a' timeline: 2 offset: 80")),
            "is 10 bytes of log behind");
  EXPECT_EQ(Decide(standby("log: 'a' offset: 80"), primary), "source, refuses");
  EXPECT_EQ(Decide(standby("log: 'a' offset: 80"), standby("log: 'a' offset: 99")), "both, writes");
  for (const char* other :
       {"log: 'b' offset: 80", "log: 'a' timeline: 3 offset: 80", "log: 'a' offset: 99",
        "log: 'a' offset: 80 database: 'other'", "offset: 80", "log: 'a'"})
    EXPECT_EQ(Decide(primary, standby(other)), "unknown, asks") << other;
  EXPECT_EQ(Decide(primary, Postgres("log: 'a' timeline: 2 offset: 80")), "nothing, writes");
  EXPECT_EQ(Decide(standby("log: 'b' offset: 80"), primary), "nothing, asks");
}

TEST(Topology, ASubscriberCountsWhatItHasAppliedAndNotWhatItHasReceived) {
  const auto shortfall = [](const std::string& subscription) {
    return ShortfallOf(Postgres("offset: 90 slots { name: 's' confirmed: 50 active: true }"),
                       Postgres("subscriptions { slot: 's' " + subscription + "}"));
  };
  EXPECT_EQ(shortfall("ready: true running: true applied: 90 received: 90"), "");
  EXPECT_EQ(shortfall("ready: true running: true applied: 60 received: 90"),
            "is 30 bytes of log behind");
  EXPECT_EQ(shortfall("ready: true running: true applied: 10 received: 80"),
            "is 40 bytes of log behind");
  EXPECT_EQ(shortfall("running: true applied: 90 received: 90"), "is still copying the table");
  EXPECT_THAT(shortfall("ready: true"), HasSubstr("disabled"));
}

TEST(Topology, ASlotOfTheSameNameDoesNotMakeACascadeDirect) {
  const auto first = [](bool active) {
    return Postgres(
        fmt::format("offset: 90 can_feed: true has_replicas: true "
                    "slots {{ name: 's' confirmed: 50 active: {} }}",
                    active));
  };
  const auto last = [](int received) {
    return Postgres(fmt::format(
        "offset: 5 subscriptions {{ slot: 's' ready: true running: true received: {} }}",
        received));
  };
  EXPECT_EQ(Decide(first(true), last(70)), "target, writes");
  EXPECT_EQ(Decide(first(false), last(70)), "unknown, asks");
  EXPECT_EQ(Decide(first(true), last(49)), "unknown, asks");
  EXPECT_EQ(Decide(first(true), last(91)), "unknown, asks");
  EXPECT_EQ(Decide(last(91), first(true)), "unknown, asks");
  EXPECT_EQ(Decide(last(91), Postgres("offset: 90 has_replicas: false")), "nothing, asks");
}

TEST(Topology, TheDirectionIsThePresentOneWhateverGtidsWereOnceReceived) {
  const v1::Position promoted = Mysql(2, "offset: 90", "u-1:1-5,u-2:1");
  const v1::Position demoted = Mysql(1, ChannelTo(2), "u-1:1-5");
  EXPECT_EQ(Decide(promoted, demoted), "target, writes");
  EXPECT_EQ(Decide(demoted, promoted), "source, refuses");
  EXPECT_EQ(Decide(Parse("engine: ENGINE_FILE"), promoted), "nothing, writes");
  EXPECT_FALSE(mysql::KeepsWritesOutOfLog(promoted));
  EXPECT_TRUE(mysql::KeepsWritesOutOfLog(demoted));
}

TEST(Topology, AChannelThatIsSwitchedOffMakesAReplicaOnlyOfAServerWithoutReplicas) {
  const std::string off = "channels { switched_off: true } ";
  EXPECT_TRUE(mysql::KeepsWritesOutOfLog(Mysql(1, off + "has_replicas: false")));
  EXPECT_FALSE(mysql::KeepsWritesOutOfLog(Mysql(1, off + "has_replicas: true")));
  EXPECT_FALSE(mysql::KeepsWritesOutOfLog(Mysql(1, off)));
  const v1::Position promoted =
      Mysql(2, "channels { upstream_id: 1 switched_off: true } has_replicas: true");
  EXPECT_EQ(Decide(Mysql(1, "offset: 90"), promoted), "target, asks");
}

TEST(Topology, WithoutGtidsOnlyADirectLinkOrASiblingHasAPosition) {
  const v1::Position primary = Mysql(1, "offset: 90 has_replicas: true");
  EXPECT_EQ(ShortfallOf(primary, Mysql(2, ChannelTo(1, 80))), "is 10 bytes of log behind");
  EXPECT_EQ(Decide(Mysql(2, ChannelTo(1, 80)), Mysql(3, ChannelTo(1, 70))), "both, writes");
  EXPECT_EQ(Decide(primary, Mysql(3, ChannelTo(2, 80))), "unknown, asks");
  EXPECT_EQ(Decide(Mysql(3, ChannelTo(2, 80)), primary), "unknown, asks");
  // Another server has the source's id, and a longer log.
  EXPECT_EQ(Decide(primary, Mysql(2, ChannelTo(1, 91))), "unknown, asks");
  EXPECT_EQ(Decide(Mysql(3, ChannelTo(2, 80)), Mysql(1, "has_replicas: false")), "nothing, asks");
  EXPECT_EQ(Decide(Mysql(1, "offset: 90" + ChannelTo(2)), Mysql(2, "offset: 90" + ChannelTo(1))),
            "both, asks");
}

TEST(Topology, GtidsPassThroughHops) {
  for (const auto& [first, last] : {std::pair("u-1:1-10", "u-1:1-4:6-10"), {"0-1-10", "0-1-9"}}) {
    const v1::Position primary = Mysql(1, "offset: 90", first);
    const v1::Position end = Mysql(3, ChannelTo(2), last);
    EXPECT_EQ(Decide(primary, end), "target, writes");
    EXPECT_EQ(ShortfallOf(primary, end), "is 1 transactions behind");
    EXPECT_EQ(Decide(end, primary), "source, asks");
  }
}

TEST(Topology, MariadbsNumbersCountOnlyForOneWriter) {
  const v1::Position primary = Mysql(1, "", "0-1-10");
  EXPECT_EQ(Decide(primary, Mysql(3, ChannelTo(2), "0-2-11")), "unknown, asks");
  EXPECT_EQ(Decide(primary, Mysql(3, ChannelTo(2), "0-1-11")), "unknown, asks");
  EXPECT_NE(ShortfallOf(primary, Mysql(2, ChannelTo(1), "0-7-11")), "");
}

TEST(Topology, AMariadbServerIsNotTakenForTheUpstreamByItsIdAlone) {
  const v1::Position replica = Mysql(2, "channels { upstream_id: 1 port: 3306 }", "0-1-20");
  EXPECT_EQ(Decide(Mysql(1, "offset: 90 port: 3306 has_replicas: true", "0-1-25"), replica),
            "target, writes");
  EXPECT_EQ(Decide(Mysql(1, "offset: 90 port: 3306 has_replicas: false", "0-1-9"), replica),
            "unknown, asks");
  EXPECT_EQ(Decide(Mysql(1, "offset: 90 port: 3307 has_replicas: true", "0-1-9"), replica),
            "unknown, asks");
}

TEST(Topology, GtidsFromBeforeAResetOfTheLogDoNotCount) {
  EXPECT_EQ(ShortfallOf(Mysql(1, "offset: 90", "0-1-1"), Mysql(2, ChannelTo(1, 80), "0-1-23")),
            "is 10 bytes of log behind");
}

TEST(Topology, AReplicasOwnWriteDoesNotVouchForEarlierOnesOfItsDomain) {
  const v1::Position both = Mysql(1,
                                  "offset: 90 streams { name: '0' writer: '2' count: 6 } "
                                  "earlier_streams { name: '0' writer: '1' count: 5 }",
                                  "0-2-6");
  EXPECT_NE(ShortfallOf(both, Mysql(2, ChannelTo(1, 80), "0-1-4")), "");
  EXPECT_EQ(ShortfallOf(both, Mysql(2, ChannelTo(1, 80), "0-1-5")), "");
}

TEST(Topology, WhatAPrimaryAppliedInAnEarlierRoleIsNotWaitedFor) {
  const v1::Position primary = Mysql(1, "", "0-1-10,9-99-500");
  EXPECT_EQ(ShortfallOf(primary, Mysql(2, ChannelTo(1), "0-1-10")), "");
  EXPECT_EQ(ShortfallOf(primary, Mysql(3, ChannelTo(2), "0-1-10")), "");
}

TEST(Topology, AMemberThatHasLeftItsGroupIsStillItsReplica) {
  const v1::Position left = Mysql(2, "group { name: 'g' member: '2' offline: true }", "g-0:1-4");
  EXPECT_THAT(ShortfallOf(Mysql(1, "group { name: 'g' primary: true }", "g-0:1-5"), left),
              HasSubstr("not in its replication group"));
  EXPECT_TRUE(mysql::KeepsWritesOutOfLog(left));
}

TEST(Topology, EachTagHasNumbersOfItsOwn) {
  EXPECT_EQ(ShortfallOf(Mysql(1, "", "u-1:1-3:late:1-2"), Mysql(2, ChannelTo(1), "u-1:1-5")),
            "is 2 transactions behind");
}

TEST(Topology, AHiddenServerIsTakenForAReplicaUnlessItCannotBeOne) {
  const v1::Position hidden = Mysql(2, kHidden);
  EXPECT_EQ(Decide(Mysql(1, kHidden), hidden), "unknown, asks");
  EXPECT_EQ(Decide(Postgres(""), hidden), "nothing, asks");
  EXPECT_EQ(Decide(hidden, hidden), "nothing, writes");
  const v1::Position read_only = Mysql(2, std::string(kHidden) + "looks_like_replica: true");
  EXPECT_EQ(Decide(read_only, read_only), "nothing, asks");
  v1::Position without_log = Mysql(1, kHidden);
  without_log.set_can_feed(false);
  EXPECT_EQ(Decide(without_log, hidden), "nothing, asks");
  EXPECT_EQ(Decide(hidden, Postgres("")), "nothing, writes");
  EXPECT_EQ(Decide(hidden, Mysql(1, "has_replicas: false")), "nothing, asks");
  EXPECT_EQ(Decide(Mysql(1, kHidden, "u-1:1-5"), Mysql(2, kHidden, "u-1:1-4")), "both, asks");
  EXPECT_EQ(Decide(Postgres(""), v1::Position()), "unknown, asks");
}

TEST(Topology, AnErrantTransactionBlocksNothingUnlessTheSourceLooksLikeAReplica) {
  const v1::Position target = Mysql(2, kHidden, "u-1:1-5,u-2:1");
  EXPECT_TRUE(RelationOf(Mysql(1, kHidden, "u-1:1-5"), target)[kSource].skips_own_writes);
  const v1::Position demoted =
      Mysql(1, std::string(kHidden) + "looks_like_replica: true", "u-1:1-5");
  EXPECT_FALSE(RelationOf(demoted, target)[kSource].skips_own_writes);
}

TEST(Topology, AGroupsPrimaryFeedsItsSecondaries) {
  const auto member = [](int id, const std::string& role) {
    return Mysql(id, fmt::format("group {{ name: 'g' member: '{}' {} }}", id, role), "g-0:1-5");
  };
  EXPECT_EQ(Decide(member(1, "primary: true"), member(2, "")), "target, writes");
  EXPECT_EQ(Decide(member(2, ""), member(1, "primary: true")), "source, refuses");
  EXPECT_EQ(Decide(member(2, ""), member(3, "")), "both, writes");
  EXPECT_EQ(Decide(Postgres(""), member(1, "primary: true")), "nothing, writes");
  const std::string all_write = "primary: true many_primaries: true";
  EXPECT_EQ(Decide(member(1, all_write), member(2, all_write)), "both, refuses");
  v1::Position namesake = member(1, all_write);
  namesake.mutable_group()->set_member("other");
  EXPECT_EQ(Decide(member(1, all_write), namesake), "both, refuses");
}

TEST(Topology, AHeartbeatAloneAllowsARepairOnlyAtTheEndOfACascade) {
  const auto allows = [](const v1::Position& source, const v1::Position& target) {
    return CheckWritable(RelationOf(source, target), {.heartbeat = "t.c"}, {}).ok();
  };
  const v1::Position last = Mysql(3, ChannelTo(2));
  EXPECT_TRUE(allows(Mysql(1, ""), last));
  EXPECT_TRUE(allows(Mysql(1, ChannelTo(9)), last));
  EXPECT_FALSE(allows(Mysql(1, ""), Mysql(3, ChannelTo(2) + "may_reorder: true")));
  EXPECT_FALSE(allows(last, Mysql(1, "")));
  EXPECT_FALSE(allows(Postgres(""), Mysql(1, "")));
  EXPECT_FALSE(allows(Mysql(1, ""), Mysql(3, kHidden)));
}

}  // namespace
}  // namespace reckon
