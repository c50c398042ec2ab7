#include "runners/lifecycle/marks_codec.h"

#include <algorithm>

#include "common/text.h"
#include "k8s/codec.h"
#include "runners/lifecycle/names.h"
#include "scaling/reports/pool_report.h"
#include "scaling/rules/tenancy.h"

namespace autoscaler::runners {
namespace {

using json::Object;

// What keeps a drain, Karpenter and the cluster autoscaler from evicting a pod.
struct Guard {
  const char* map;
  std::string_view key;
  const char* value;
};

constexpr std::array guards{
    Guard{"labels", mark::busy_label, "true"},
    Guard{"annotations", "karpenter.sh/do-not-disrupt", "true"},
    Guard{"annotations", "cluster-autoscaler.kubernetes.io/safe-to-evict", "false"}};

template <typename Id>
std::optional<Id> id_in(json::Value text) {
  const auto number = parse_integer(text.text());
  return number ? std::optional(Id(*number)) : std::nullopt;
}

// Null removes the field.
json::Text text_or_null(bool present, const std::string& text) {
  return present ? json::Text(text) : json::Text();
}

json::Text text_or_null(std::optional<Timestamp> time) {
  return time ? json::Text(format_timestamp(*time)) : json::Text();
}

template <typename Tag>
json::Text text_or_null(std::optional<Id<Tag>> id) {
  return id ? json::Text(std::to_string(id->value())) : json::Text();
}

json::Text annotations_patch(const k8s::Object& object, const Object& annotations,
                             const Object& labels = {}) {
  return Object{
      {"metadata",
       Object{{"uid", object.uid.str()}, {"annotations", annotations}, {"labels", labels}}}};
}

std::string leftover_key(const k8s::Uid& pod) {
  return std::string(mark::leftover_prefix) + pod.str();
}

std::optional<Leftover> decode_leftover(const k8s::Namespace& ns, std::string_view pod,
                                        const std::string& text) {
  const auto document = json::Document::parse(text);
  const json::Value fields = document ? document->root() : json::Value();
  const auto registration = decode_registration(ns, fields);
  const auto since = k8s::decode_time(fields["since"]);
  if (!registration || !since) {
    return std::nullopt;
  }
  return Leftover{k8s::Uid(std::string(pod)), *registration,
                  github::RunnerName(fields["name"].text()), id_in<github::RunnerId>(fields["id"]),
                  *since};
}

}  // namespace

void read_retirement(json::Value object, Retirable& into) {
  if (const json::Value time = object["metadata"]["annotations"][mark::retired]; time.present()) {
    into.retired = k8s::decode_time(time).value_or(into.created);
  }
}

void read_marks(json::Value object, RunnerPod& into) {
  const json::Value annotations = object["metadata"]["annotations"];
  into.issued_id = id_in<github::RunnerId>(annotations[mark::issued_id]);
  Marks& marks = into.marks;
  marks = {.id = id_in<github::RunnerId>(annotations[mark::id]),
           .busy_since = k8s::decode_time(annotations[mark::busy_since]),
           .job = id_in<github::JobId>(annotations[mark::job_id]),
           .job_ended = k8s::decode_time(annotations[mark::job_ended]),
           .waits_for_job = !annotations[mark::refused].text().empty(),
           .unregistered = annotations[mark::unregistered].present(),
           .is_protected = annotations[mark::protection].present(),
           .job_name = annotations[mark::job_name].text()};
  // This is how ARC notes a job that it has met.
  if (marks.waits_for_job && !marks.busy_since && !marks.unregistered) {
    marks.busy_since = into.retired.value_or(into.created);
  }
  const auto added = split(annotations[mark::protection].text(), ',');
  for (const Guard& guard : guards) {
    if (object["metadata"][guard.map][guard.key].present() &&
        std::ranges::count(added, guard.key) == 0) {
      into.own_protection.push_back(guard.key);
    }
  }
}

void read_pool(json::Value object, PoolObject& into) {
  const json::Value annotations = object["metadata"]["annotations"];
  into.ceiling = scaling::stored_ceiling(k8s::decode_own_annotations(object));
  into.verdict = annotations[scaling::health_annotation].text();
  into.protects = !equal_caseless(trim(annotations[mark::protect].text()), "false");
  for (const auto& [key, value] : annotations.members()) {
    if (!key.starts_with(mark::leftover_prefix)) {
      continue;
    }
    if (auto leftover =
            decode_leftover(into.key.ns, key.substr(mark::leftover_prefix.size()), value.text())) {
      into.leftovers.push_back(std::move(*leftover));
    }
  }
}

json::Text marks_patch(const RunnerPod& pod, const Marks& marks, Timestamp now) {
  std::map<std::string_view, Object> maps;
  Object& annotations = maps["annotations"];
  annotations = {{mark::id, text_or_null(marks.id)},
                 {mark::busy_since, text_or_null(marks.busy_since)},
                 {mark::job_id, text_or_null(marks.job)},
                 {mark::job_ended, text_or_null(marks.job_ended)},
                 {mark::refused, text_or_null(marks.waits_for_job, "it is running a job")},
                 {mark::job_name, text_or_null(!marks.job_name.empty(), marks.job_name)}};
  if (marks.unregistered != pod.marks.unregistered) {
    annotations[mark::unregistered] = text_or_null(marks.unregistered, format_timestamp(now));
  }
  // Only at a change, so that whoever takes the label off to force a drain is not overruled.
  if (marks.is_protected != pod.marks.is_protected) {
    std::vector<std::string> added;
    for (const Guard& guard : guards) {
      if (std::ranges::count(pod.own_protection, guard.key) == 0) {
        maps[guard.map][added.emplace_back(guard.key)] =
            text_or_null(marks.is_protected, guard.value);
      }
    }
    annotations[mark::protection] = text_or_null(marks.is_protected, join(added, ","));
  }
  return annotations_patch(pod, annotations, maps["labels"]);
}

Object without_stale_marks(const RunnerPod& pod) {
  // Nothing dates these two, and a list or two bring them back.
  Object annotations{{mark::id, json::Text()}, {mark::unregistered, json::Text()}};
  if (pod.marks.busy_since < pod.created) {
    for (const char* name : {mark::busy_since, mark::job_id, mark::job_ended, mark::refused}) {
      annotations[name] = json::Text();
    }
  }
  return annotations;
}

Object encode_registration(const RegistrationScope& registration) {
  Object fields;
  const github::Scope& scope = registration.scope;
  if (const auto* repository = std::get_if<github::Repository>(&scope)) {
    fields["repository"] = repository->full_name();
  } else {
    fields[std::holds_alternative<github::Owner>(scope) ? "organization" : "enterprise"] =
        github::owner_of(scope).str();
  }
  if (const auto& secret = registration.credentials) {
    fields["credentials"] = secret->name.str();
  }
  return fields;
}

std::optional<RegistrationScope> decode_registration(const k8s::Namespace& ns, json::Value fields) {
  const auto scope = scaling::scope_named(
      fields["repository"].text(), fields["organization"].text(), fields["enterprise"].text());
  return scope ? std::optional(registration_of(ns, *scope, fields["credentials"].text()))
               : std::nullopt;
}

json::Text add_leftover(const PoolObject& pool, const Leftover& leftover) {
  Object fields = encode_registration(leftover.registration);
  fields.insert({{"name", leftover.name.str()},
                 {"id", text_or_null(leftover.id)},
                 {"since", format_timestamp(leftover.since)}});
  return annotations_patch(pool, {{leftover_key(leftover.pod), json::Text(fields).str()}});
}

json::Text remove_leftover(const PoolObject& pool, const k8s::Uid& pod) {
  return annotations_patch(pool, {{leftover_key(pod), json::Text()}});
}

}  // namespace autoscaler::runners
