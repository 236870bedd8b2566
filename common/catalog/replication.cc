#include "common/catalog/replication.h"

#include <fmt/format.h>

#include <algorithm>

namespace reckon {
namespace {

using Replication = v1::Replication;
// For each table that is carried at all, the kinds of write that are not.
using Omitted = std::map<std::string, std::set<std::string>>;

template <typename Names>
bool Has(const Names& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// A write is carried if any one route carries it.
void AddRoute(const std::string& table, std::set<std::string> writes, Omitted& omitted) {
  const auto [known, is_first] = omitted.try_emplace(table, writes);
  std::erase_if(known->second, [&](const std::string& write) { return !writes.contains(write); });
}

// A subscription goes on listing a table that has left the publication, until it is refreshed.
void AddSubscription(const Replication::Subscription& subscription, const Replication& source,
                     Omitted& omitted) {
  const std::set<std::string> tables(subscription.tables().begin(), subscription.tables().end());
  if (!Has(source.slots(), subscription.slot())) {
    // It reads another server, whose publications cannot be seen from here.
    for (const std::string& table : tables) AddRoute(table, {}, omitted);
    return;
  }
  for (const Replication::Publication& publication : source.publications()) {
    if (!Has(subscription.publications(), publication.name())) continue;
    const auto& writes = publication.omitted_writes();
    for (const std::string& table : publication.tables()) {
      if (tables.contains(table)) AddRoute(table, {writes.begin(), writes.end()}, omitted);
    }
  }
}

void FindUnsubscribed(const v1::Catalog& source, const v1::Catalog& target,
                      CatalogFindings& findings) {
  Omitted omitted;
  std::set<std::string> subscribed;
  for (const Replication::Subscription& subscription : target.replication().subscriptions()) {
    AddSubscription(subscription, source.replication(), omitted);
    subscribed.insert(subscription.tables().begin(), subscription.tables().end());
  }
  for (const std::string& table : target.tables()) {
    if (Has(target.replication().derived_tables(), table)) continue;
    const auto route = omitted.find(table);
    if (route == omitted.end()) {
      findings.tables[table].not_replicated = subscribed.contains(table)
                                                  ? "the source's publication leaves it out"
                                                  : "no subscription of the target covers it";
    } else if (!route->second.empty()) {
      findings.tables[table].not_replicated = fmt::format(
          "the source's publication leaves out its {}", fmt::join(route->second, " and "));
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
