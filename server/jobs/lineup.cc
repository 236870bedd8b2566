#include "server/jobs/lineup.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "common/base/workers.h"
#include "common/compare/local_channel.h"
#include "common/protocol/messages.h"
#include "common/source/topology.h"

namespace reckon {
namespace {

using Names = std::vector<std::string>;

class Chooser {
 public:
  Chooser(Node& node, Peers& peers, const v1::ReconcileRequest& request,
          const std::stop_token& stop)
      : node_(node), peers_(peers), config_(node.config()), request_(request), stop_(stop) {}

  absl::StatusOr<Lineup> Choose() {
    const Names wholes = FindWholes();
    copies_ = WholePeers(config_);
    if (wholes.empty()) copies_.insert(copies_.begin(), config_.node);

    std::string own = config_.datasets.at(request_.dataset()).source;
    if (own.empty() && wholes.size() <= 1) own = wholes.empty() ? config_.node : wholes.front();
    const std::string asked = request_.source().empty() ? own : request_.source();
    if (asked.empty()) {
      return Fail(Reason::kBadInput, "node {} is a shard of {}; name the source", config_.node,
                  fmt::join(wholes, " and "));
    }
    Lineup lineup{asked};
    if (asked == kAutoSource) {
      ASSIGN_OR_RETURN(lineup.source, FindPrimary());
    }
    lineup.source_is_own = own == asked || own == lineup.source;

    Names targets(request_.targets().begin(), request_.targets().end());
    if (targets.empty()) targets = copies_;
    std::erase(targets, lineup.source);
    if (targets.empty())
      return Fail(Reason::kBadInput, "there is no target but the source, {}", lineup.source);
    for (const std::string& name : targets) {
      absl::Status absence = absences_[lineup.source];
      absence.Update(absences_[name]);
      lineup.targets.push_back(
          {name, lineup.source_is_own && std::ranges::count(copies_, name) > 0, absence});
    }
    return lineup;
  }

 private:
  // Puts one question to each of these at once, and notes who is away.
  std::vector<absl::StatusOr<bool>> AskEach(
      const Names& names, absl::FunctionRef<absl::StatusOr<bool>(const std::string&)> ask) {
    std::vector<absl::StatusOr<bool>> answers(names.size());
    InParallel(names.size(), kMaxNodesAtOnce, [&](size_t i) {
      const auto absent = absences_.find(names[i]);
      answers[i] = absent == absences_.end() ? ask(names[i]) : absent->second;
    });
    for (size_t i = 0; i < names.size(); ++i) {
      if (ReasonOf(answers[i].status()) == Reason::kPeerUnavailable)
        absences_[names[i]] = answers[i].status();
    }
    return answers;
  }

  // The peers of which this node is a shard.
  Names FindWholes() {
    Names sharded;
    for (const auto& [name, addresses] : config_.peers) {
      if (addresses.size() > 1) sharded.push_back(name);
    }
    const auto answers = AskEach(sharded, [this](const std::string& name) {
      return peers_.Includes(name, node_.instance(), stop_);
    });
    Names wholes;
    for (size_t i = 0; i < sharded.size(); ++i) {
      if (answers[i].value_or(false)) wholes.push_back(sharded[i]);
    }
    return wholes;
  }

  absl::StatusOr<Positions> ReadPosition(const std::string& name) {
    ASSIGN_OR_RETURN(Side side, OpenSide(node_, peers_, name, stop_));
    v1::ExchangeRequest request;
    request.mutable_position()->set_dataset(request_.dataset());
    RETURN_IF_ERROR(side.Ask(request));
    return side.ReadPositions();
  }

  absl::StatusOr<bool> IsPrimary(const std::string& name) {
    ASSIGN_OR_RETURN(const Positions shards, ReadPosition(name));
    return std::ranges::none_of(shards, &v1::Position::standby);
  }

  // A replica that takes writes is no standby, but it is no primary beside its own upstream.
  bool Replicates(const std::string& replica, const std::string& upstream) {
    const absl::StatusOr<Survey> survey =
        Survey::Take([&](Role role) { return ReadPosition(role == kTarget ? replica : upstream); });
    return survey.ok() && Relate(*survey).IsOneWay(kTarget);
  }

  absl::StatusOr<std::string> FindPrimary() {
    const auto answers =
        AskEach(copies_, [this](const std::string& name) { return IsPrimary(name); });
    Names writable;
    std::string silent;
    for (size_t i = 0; i < copies_.size(); ++i) {
      if (answers[i].value_or(false)) writable.push_back(copies_[i]);
      if (!answers[i].ok()) silent += "; " + MessageOf(answers[i].status());
    }
    Names primaries;
    std::ranges::copy_if(writable, std::back_inserter(primaries), [&](const std::string& name) {
      return std::ranges::none_of(writable, [&](const std::string& other) {
        return other != name && Replicates(name, other);
      });
    });
    if (primaries.size() == 1) return primaries.front();
    if (primaries.empty())
      return Fail(Reason::kNoSource, "every node that answered is a standby{}", silent);
    return Fail(Reason::kNoSource, "more than one node is not a standby: {}; name the source",
                fmt::join(primaries, ", "));
  }

  Node& node_;
  Peers& peers_;
  const Config& config_;
  const v1::ReconcileRequest& request_;
  const std::stop_token& stop_;
  // The nodes that hold a whole copy.
  Names copies_;
  std::map<std::string, absl::Status> absences_;
};

}  // namespace

absl::Status CheckRequest(const Config& config, const v1::ReconcileRequest& request) {
  if (!config.datasets.contains(request.dataset()))
    return Fail(Reason::kNotFound, "node {} has no dataset {}", config.node,
                Quoted(request.dataset()));
  if (config.peers.empty()) return Fail(Reason::kBadInput, "node {} has no peers", config.node);
  for (const auto* duration : {&request.max_age(), &request.timeout(), &request.settle()}) {
    if (ToDuration(*duration) < absl::ZeroDuration())
      return Fail(Reason::kBadInput, "a duration is negative");
  }
  if (!v1::Strategy_IsValid(request.strategy()))
    return Fail(Reason::kBadInput, "the strategy is unknown");
  Names named(request.targets().begin(), request.targets().end());
  if (!request.source().empty() && request.source() != kAutoSource)
    named.push_back(request.source());
  for (const std::string& name : named) {
    if (name != config.node && !config.peers.contains(name))
      return Fail(Reason::kNotFound, "node {} has no peer {}", config.node, Quoted(name));
    if (std::ranges::count(named, name) > 1)
      return Fail(Reason::kBadInput, "node {} is named twice among the source and targets", name);
  }
  return absl::OkStatus();
}

absl::StatusOr<Lineup> ChooseLineup(Node& node, Peers& peers, const v1::ReconcileRequest& request,
                                    const std::stop_token& stop) {
  return Chooser(node, peers, request, stop).Choose();
}

std::vector<std::string> WholePeers(const Config& config) {
  std::set<std::string> shards;
  for (const auto& [name, addresses] : config.peers) {
    if (addresses.size() == 1) continue;
    for (const Address& address : addresses) shards.insert(address.text());
  }
  Names names;
  for (const auto& [name, addresses] : config.peers) {
    if (addresses.size() > 1 || !shards.contains(addresses.front().text())) names.push_back(name);
  }
  return names;
}

absl::StatusOr<Side> OpenSide(Node& node, Peers& peers, const std::string& name,
                              const std::stop_token& stop) {
  if (name != node.config().node) return peers.OpenSide(name, stop);
  return Side(name, OpenLocalChannel(node.host(), /*metered=*/false, stop));
}

}  // namespace reckon
