#include "common/catalog/replication.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace reckon {
namespace {

using Replication = v1::Replication;
using Names = std::set<std::string>;

constexpr std::array kWrites = {"inserts", "updates", "deletes"};

// What all the routes of one table carry between them.
class Routes {
 public:
  // `omitted` has the kinds of write that the route does not carry, and the rows and columns that
  // it leaves out of the others.
  void Add(Names omitted) {
    std::vector<std::string> carried;
    for (const char* write : kWrites) {
      if (omitted.erase(write) == 0) carried.emplace_back(write);
    }
    for (const std::string& write : carried) {
      std::erase_if(gaps_.try_emplace(write, omitted).first->second,
                    [&](const std::string& gap) { return !omitted.contains(gap); });
    }
  }

  Names LeftOut() const {
    Names left_out;
    for (const char* write : kWrites) {
      if (!gaps_.contains(write)) left_out.insert(write);
    }
    for (const auto& [write, gaps] : gaps_) left_out.insert(gaps.begin(), gaps.end());
    return left_out;
  }

 private:
  // For each kind of write that is carried, the rows and columns that no route carries.
  std::map<std::string, Names> gaps_;
};

using RoutesByTable = std::map<std::string, Routes>;

template <typename List>
bool Has(const List& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// A subscription goes on listing a table that has left the publication, until it is refreshed.
void AddSubscription(const Replication::Subscription& subscription, const Replication& source,
                     RoutesByTable& routes) {
  const std::set<std::string> tables(subscription.tables().begin(), subscription.tables().end());
  if (!Has(source.slots(), subscription.slot())) {
    // It reads another server, whose publications cannot be seen from here.
    for (const std::string& table : tables) routes[table].Add({});
    return;
  }
  for (const Replication::Publication& publication : source.publications()) {
    if (!Has(subscription.publications(), publication.name())) continue;
    const auto& omitted = publication.omitted_writes();
    for (const std::string& table : publication.tables()) {
      if (tables.contains(table)) routes[table].Add({omitted.begin(), omitted.end()});
    }
  }
}

void FindUnsubscribed(const v1::Catalog& source, const v1::Catalog& target,
                      CatalogFindings& findings) {
  RoutesByTable routes;
  std::set<std::string> subscribed;
  for (const Replication::Subscription& subscription : target.replication().subscriptions()) {
    AddSubscription(subscription, source.replication(), routes);
    subscribed.insert(subscription.tables().begin(), subscription.tables().end());
  }
  for (const std::string& table : target.tables()) {
    if (Has(target.replication().derived_tables(), table)) continue;
    const auto route = routes.find(table);
    if (route == routes.end()) {
      findings.tables[table].not_replicated = subscribed.contains(table)
                                                  ? "the source's publication leaves it out"
                                                  : "no subscription of the target covers it";
    } else if (const Names left_out = route->second.LeftOut(); !left_out.empty()) {
      findings.tables[table].not_replicated =
          fmt::format("the source's publication leaves out its {}", fmt::join(left_out, " and "));
    }
  }
}

}  // namespace

void FindUnreplicated(const v1::Catalog& source, const v1::Catalog& target,
                      CatalogFindings& findings) {
  const Replication& replica = target.replication();
  if (!replica.is_replica()) return;
  if (!replica.subscriptions().empty()) FindUnsubscribed(source, target, findings);
  for (const Replication::Omission& omission : replica.not_received())
    findings.tables[omission.table()].not_replicated = omission.why();
  if (source.dialect() != target.dialect()) return;
  for (const Replication::Omission& omission : source.replication().not_sent())
    findings.tables[omission.table()].not_replicated = omission.why();
}

}  // namespace reckon
