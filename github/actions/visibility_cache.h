#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>

#include "common/interner.h"
#include "github/actions/runner_groups.h"

namespace autoscaler::github {

// Which runner groups each repository may use. `client` must outlive it.
class VisibilityCache {
 public:
  // The longest that a caller waits for GitHub. The call goes on, and later callers get its answer.
  static constexpr Duration patience = 3s;

  struct Answer {
    // The last good answer, however old; null if there has never been one.
    std::shared_ptr<const RunnerGroups> groups;
    // Why that is older than was asked for, or absent.
    std::string problem;
    bool cached = false;  // GitHub was not asked.
  };

  VisibilityCache(Loop& loop, Client& client);

  // Asks GitHub if the answer is older than `max_age`. Concurrent callers share one listing.
  Task<Answer> groups_for(Repository repository, Duration max_age,
                          Urgency urgency = Urgency::routing);

  // The last good answer, with no call; null if there is none.
  std::shared_ptr<const RunnerGroups> last_answer(const Repository& repository) const;

  // Whether no listing is under way.
  bool idle() const { return refreshes_ == 0; }

 private:
  struct Entry {
    GroupListing listing;
    Answer answer;
    MonoTime answered = MonoTime::min();
    MonoTime asked = MonoTime::min();
    MonoTime retry_at = MonoTime::min();
    std::optional<Latch> refreshing;
    std::list<Repository>::iterator place;
  };

  std::shared_ptr<Entry> entry_for(const Repository& repository);
  void evict();
  Task<> refresh(Repository repository, std::shared_ptr<Entry> entry, Urgency urgency, Latch done);

  Loop& loop_;
  Client& client_;
  std::map<Repository, std::shared_ptr<Entry>> entries_;
  std::list<Repository> by_use_;   // The least recent first.
  Interner<RunnerGroups> groups_;  // Most repositories see the same ones.
  int refreshes_ = 0;
};

}  // namespace autoscaler::github
