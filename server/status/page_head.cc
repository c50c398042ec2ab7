#include "server/status/page.h"

namespace autoscaler::server {

constinit const std::string_view page_head = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>runner-autoscaler</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>
:root { color-scheme: light dark; --faint: #59636e; --line: #8884; --link: #0969da;
        --good: #1a7f37; --limit: #9a6700; --fault: #cf222e }
@media (prefers-color-scheme: dark) {
  :root { --faint: #9ea7b3; --link: #58a6ff; --good: #3fb950; --limit: #e3b341; --fault: #ff7b72 }
}
body { font: 15px/1.45 system-ui, sans-serif; margin: 1.5rem auto; max-width: 66rem; padding: 0 1rem;
       overflow-wrap: anywhere }
h1 { font-size: 1.45rem; line-height: 1.25; margin: 0 }
h2, summary { font-size: 1.1rem; font-weight: 700; margin: 1.6rem 0 .5rem } summary { cursor: pointer }
h3 { font-size: 1rem; margin: 0 } p { margin: .25rem 0 }
a { color: var(--link); text-decoration: none } a:hover { text-decoration: underline }
code { background: #8882; border-radius: 3px; font-size: .88em; padding: 0 .25em }
small, th, .faint { color: var(--faint) } h3 small { font-weight: 400 }
.good { color: var(--good) } .limit { color: var(--limit) } .fault { color: var(--fault) }
.notice, article { background: #8881; border-left: 4px solid var(--limit); margin: .6rem 0; padding: .5rem .9rem }
.broken { border-color: var(--fault) }
table { border-collapse: collapse; width: 100% }
th, td { border-bottom: 1px solid var(--line); overflow-wrap: normal; padding: .35rem .9rem .35rem 0;
         text-align: left; vertical-align: top }
th { font-weight: 600 } td:first-child, td:last-child { overflow-wrap: anywhere }
.count { font-variant-numeric: tabular-nums; text-align: right; width: 1% } .history { width: 150px }
.wide { overflow-x: auto } .wide td:last-child { min-width: 16rem } time { white-space: nowrap }
svg { background: #8881; display: block; height: 36px; width: 150px }
svg .jobs { fill: var(--link); opacity: .3 }
svg .replicas { fill: none; stroke: var(--link); stroke-width: 1.5px; vector-effect: non-scaling-stroke }
form { margin-bottom: .6rem } label { display: inline-block } input, button { font: inherit; margin: 0 .6rem .3rem 0 }
@media (max-width: 44rem) {
  .history { display: none } th { font-size: .72rem } th, td { padding-right: .35rem }
}
</style></head><body>
)";

}  // namespace autoscaler::server
