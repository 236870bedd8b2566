#include "tests/sim/positions.h"

namespace reckon::sim {
namespace {

// In a cascade, the server in the middle has a log of its own.
constexpr uint64_t kMiddleOffset = 1'000'000;
constexpr uint32_t kMiddleId = 9;

uint32_t IdOf(Node node) { return node == kLeader ? 1 : 2; }
std::string LogOf(Node node) { return node == kLeader ? "the-leader" : "the-follower"; }

struct Server {
  const Setup& setup;
  const World& world;
  Node node;
  Dice& dice;
  v1::Position position;

  bool Replicates(Node which) const {
    return setup.breach == Breach::kRolesAreStale && !setup.is_two_way ? which == kFollower
                                                                       : world.Replicates(which);
  }
  bool is_cascade() const { return setup.route == Route::kCascade; }
  uint64_t end() const { return kFirstOffset + world.log().size(); }
  uint64_t Applied(Node follower) const {
    return setup.breach == Breach::kPositionRunsAhead
               ? end()
               : kFirstOffset + world.Reached(follower, Peer(follower));
  }

  void AddStandby() {
    const bool is_standby = Replicates(node);
    // At the end of a cascade it is the standby of a subscriber.
    position.set_log(is_standby && is_cascade() ? "the-middle" : LogOf(kLeader));
    position.set_fed_indirectly(is_standby && is_cascade());
    position.set_standby(is_standby);
    position.set_paused(is_standby && world.is_paused());
    if (is_standby) position.set_offset(Applied(node));
  }

  // What has been received runs ahead of what is visible, and the subscriber's own report trails
  // it. Along a cascade, the slots have one name.
  void AddSubscription() {
    if (Replicates(Peer(node))) {
      v1::Position::Slot& slot = *position.add_slots();
      slot.set_confirmed(Applied(Peer(node)));
      slot.set_active(!world.is_paused());
    }
    if (!Replicates(node)) return;
    const uint64_t start = is_cascade() ? kMiddleOffset : 0;
    v1::Position::Subscription& subscription = *position.add_subscriptions();
    subscription.set_ready(!world.is_copying());
    subscription.set_copied(kFirstOffset);
    // In a cascade it is the first hop that pauses.
    subscription.set_running(!world.is_paused() || is_cascade());
    if (!subscription.running()) return;
    subscription.set_applied(start + Applied(node) - dice.Below(2));
    subscription.set_received(start + end());
  }

  // The leader's first transaction is one that both have had from the start.
  void AddGtids(Node origin) {
    const uint64_t shift = origin == kLeader ? 1 : 0;
    v1::Position::Stream stream;
    stream.set_name(LogOf(origin));
    stream.set_writer(LogOf(origin));
    uint64_t first = 1;
    const auto end_run = [&](uint64_t missing) {
      if (missing > first) {
        stream.add_runs(first);
        stream.add_runs(missing - 1);
        stream.set_count(stream.count() + missing - first);
      }
      first = missing + 1;
    };
    if (setup.breach != Breach::kPositionRunsAhead) {
      for (const size_t offset : world.Pending(node, origin))
        end_run(world.log()[offset].number + shift);
    }
    end_run(world.logged_by(origin) + shift + 1);
    if (stream.count() == 0) return;
    *position.add_streams() = stream;
    if (origin != node) *position.add_applied_streams() = stream;
  }

  void AddChannel() {
    position.set_engine(v1::Position::ENGINE_MYSQL);
    position.set_server_id(IdOf(node));
    position.set_can_feed(true);
    for (const Node origin : {kLeader, kFollower}) {
      if (setup.replication == Replication::kGtid) AddGtids(origin);
    }
    if (setup.route == Route::kHidden) {
      position.set_missing_grant("GRANT");
      position.set_looks_like_replica(node == kLeader && world.has_switched());
      position.clear_offset();
      position.clear_has_replicas();
      return;
    }
    if (!Replicates(node)) return;
    v1::Position::Channel& channel = *position.add_channels();
    channel.set_upstream_log(is_cascade() ? "the-middle" : LogOf(Peer(node)));
    channel.set_upstream_id(is_cascade() ? kMiddleId : IdOf(Peer(node)));
    channel.set_applied(Applied(node));
    channel.set_received(end());
    if (world.is_paused() && !is_cascade()) channel.set_hindrance("is stopped");
  }
};

}  // namespace

v1::Position PositionOf(const Setup& setup, const World& world, Node node, Dice& dice) {
  Server server{setup, world, node, dice};
  v1::Position& position = server.position;
  position.set_engine(setup.replication == Replication::kPushed ? v1::Position::ENGINE_PUSHED
                                                                : v1::Position::ENGINE_POSTGRESQL);
  position.set_write_mark(std::to_string(world.write_mark(node)));
  if (setup.replication == Replication::kPushed || setup.replication == Replication::kUnseen)
    return position;
  position.set_log(LogOf(node));
  position.set_offset(server.end());
  position.set_can_feed(server.Replicates(Peer(node)));
  position.set_has_replicas(position.can_feed());
  if (setup.is_mysql()) {
    server.AddChannel();
  } else if (setup.replication == Replication::kStandby) {
    server.AddStandby();
  } else {
    server.AddSubscription();
  }
  return position;
}

}  // namespace reckon::sim
