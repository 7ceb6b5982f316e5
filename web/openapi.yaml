openapi: 3.0.3
info:
  title: Ganglion
  version: "1"
  description: |
    The grid's current state and history. Times are Unix seconds, and an unknown number is null.
    Names travel as query parameters, since they may hold any character. Later releases may add fields.
    Changes need a login (the session cookie, HTTP Basic or a trusted proxy) and are refused across sites.
servers: [{url: ./}]
security: [{}, {basic: []}, {cookie: []}]
paths:
  /session:
    get:
      summary: Who is asking, and what every page needs. Never needs a login.
      responses: &session
        "200": {description: The session, content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}
        default: &error {$ref: "#/components/responses/Error"}
    post:
      summary: Log in with a name and password from the htpasswd file; sets the cookie.
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [user, password], properties: {user: {type: string}, password: {type: string}}}}}
      responses: *session
    delete:
      summary: Log out.
      responses: *session
  /grid:
    get:
      summary: The problems, and the totals of each cluster and child grid.
      parameters:
        - &pastStart {name: start, in: query, description: An hour before `end` by default, schema: {type: string}}
        - &pastEnd {name: end, in: query, description: "Makes `totals` the means from `start` to here, with `up`, `down` and `reachable` as they were at this moment. All else stays the present's", schema: {type: string}}
      responses:
        "200": {description: The grid, content: {application/json: {schema: {$ref: "#/components/schemas/Grid"}}}}
        default: *error
  /cluster:
    get:
      summary: A cluster's totals, metrics and hosts.
      description: One that no source has reported since gmetad started is answered from its history, as unreachable.
      parameters:
        - &cluster {name: c, in: query, required: true, description: Cluster, schema: {type: string}}
        - {name: m, in: query, description: The metric for hosts.value, schema: {type: string, default: load_one}}
        - *pastStart
        - *pastEnd
      responses:
        "200": {description: The cluster, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: *error
  /host:
    get:
      summary: A host and all its metrics. A retired host that has history is listed too.
      parameters: [*cluster, &host {name: h, in: query, required: true, description: Host, schema: {type: string}}]
      responses:
        "200": {description: The host, content: {application/json: {schema: {$ref: "#/components/schemas/Host"}}}}
        default: *error
  /spans:
    get:
      summary: When a host was up and down.
      parameters:
        - *cluster
        - *host
        - &r {name: r, in: query, description: "Length of the window, ending at `end`: hour, 2hr, 4hr, day, week, month, year, or such as 90m, 3d", schema: {type: string, default: hour}}
        - &start {name: start, in: query, description: "Overrides `r`. Unix seconds, RFC 3339, `MM/DD/YYYY HH:MM`, or relative such as `-2 days`", schema: {type: string}}
        - &end {name: end, in: query, description: As `start`, schema: {type: string, default: now}}
        - &tz {name: tz, in: query, description: IANA zone of dates in parameters and images; the server's by default, schema: {type: string}}
      responses:
        "200":
          description: Spans in order. Time that none covers is unknown.
          content:
            application/json:
              schema:
                type: object
                required: [spans]
                properties:
                  spans:
                    type: array
                    items: {type: object, required: [start, end, state], properties: {start: {type: integer}, end: {type: integer}, state: {type: string, enum: [up, down, unknown]}}}
        default: *error
  /graph:
    get:
      summary: One graph as data or as an image.
      description: |
        A metric (`m`), a report (`g`), an aggregate (`hreg` or `hl`, with `mreg`), an expression (`expr`), or a report stored in a view (`vn`, `item_id`).
        With `c` and `h` it is of a host; with `c` alone, the sum over a cluster or child grid; with neither, over the grid.
        For an aggregate, `c` limits the hosts to one cluster. A graph without history is a 200 with a `note`;
        a cluster, host or metric that is neither reported nor stored is a 404, and history that cannot be read a 503.
      parameters:
        - &c {name: c, in: query, description: Cluster or child grid, schema: {type: string}}
        - &h {name: h, in: query, description: Host; needs `c`, schema: {type: string}}
        - {name: m, in: query, description: Metric, schema: {type: string}}
        - {name: g, in: query, description: Report, schema: {type: string}}
        - &hreg {name: hreg, in: query, description: "Host lists, such as n[01-16], or patterns (RE2, unanchored, case-blind)", schema: &strings {type: array, items: {type: string}}}
        - &mreg {name: mreg, in: query, description: Metric patterns, schema: *strings}
        - {name: hl, in: query, description: "Exact hosts, as `host|cluster,host|cluster`; each `mreg` is then a plain name", schema: {type: string}}
        - {name: expr, in: query, description: "PromQL. Each row is its value at the row's end", schema: {type: string}}
        - {name: vn, in: query, description: View, schema: {type: string}}
        - {name: item_id, in: query, description: Item of that view, schema: {type: string}}
        - {name: gtype, in: query, description: How an aggregate or expression is drawn, schema: {type: string, enum: [line, stack, percent], default: line}}
        - &ts {name: ts, in: query, description: 1 adds the previous period, schema: {type: integer, enum: [0, 1]}}
        - &peaks {name: peaks, in: query, description: "1 adds each row's least and greatest sample: as low and high in JSON, and as two more series in CSV and images", schema: {type: integer, enum: [0, 1]}}
        - {name: title, in: query, schema: {type: string}}
        - {name: vl, in: query, description: Axis label, schema: {type: string}}
        - {name: x, in: query, description: Axis top, schema: {type: number}}
        - {name: "n", in: query, description: Axis bottom, schema: {type: number}}
        - {name: warn, in: query, schema: {type: number}}
        - {name: crit, in: query, schema: {type: number}}
        - {name: scale, in: query, description: Multiplier of an aggregate, schema: {type: number}}
        - {name: show_total, in: query, description: 1 adds an aggregate's total, schema: {type: integer, enum: [0, 1]}}
        - {name: gs, in: query, description: Logarithmic axis, schema: {type: string, enum: [log]}}
        - {name: hide, in: query, description: Labels of series to leave out, schema: *strings}
        - {name: only, in: query, description: Labels of the series to keep, schema: *strings}
        - {name: format, in: query, schema: {type: string, enum: [json, csv, png, svg], default: json}}
        - {name: width, in: query, description: Of an image's plot area, schema: {type: integer, minimum: 20, maximum: 4000}}
        - {name: height, in: query, description: Of an image's plot area, schema: {type: integer, minimum: 20, maximum: 2000}}
        - *r
        - *start
        - *end
        - *tz
        - &points {name: points, in: query, description: "About the most rows wanted. Fewer than 100 divide the window from its start", schema: {type: integer, minimum: 1, maximum: 100000, default: 400}}
      responses:
        "200":
          description: The graph
          content:
            application/json: {schema: {$ref: "#/components/schemas/Graph"}}
            text/csv: {}
            image/png: {}
            image/svg+xml: {}
        default: *error
  /graphs:
    get:
      summary: Up to 200 graphs in one request.
      description: For each `c`, for each `h`, every `g` and then every `m`, in the order given.
      parameters:
        - {name: c, in: query, schema: *strings}
        - {name: h, in: query, schema: *strings}
        - {name: g, in: query, schema: *strings}
        - {name: m, in: query, schema: *strings}
        - *ts
        - *peaks
        - *r
        - *start
        - *end
        - *tz
        - *points
      responses:
        "200":
          description: The graphs
          content: {application/json: {schema: {type: object, required: [graphs], properties: {graphs: {type: array, items: {$ref: "#/components/schemas/Graph"}}}}}}
        default: *error
  /matrix:
    get:
      summary: One metric of every host in a cluster, down ones included, to four significant digits.
      description: Hosts × points is held to 2,000,000 by a coarser step.
      parameters:
        - *cluster
        - {name: m, in: query, required: true, schema: {type: string}}
        - *hreg
        - *r
        - *start
        - *end
        - *tz
        - {name: points, in: query, description: About the most rows wanted, schema: {type: integer, minimum: 1, maximum: 100000, default: 120}}
        - {name: presence, in: query, description: "1 adds `presence`, for adding the hosts up", schema: {type: integer, enum: [0, 1]}}
      responses:
        "200": {description: The matrix, content: {application/json: {schema: {$ref: "#/components/schemas/Matrix"}}}}
        default: *error
  /match:
    get:
      summary: What patterns match, for previews and for one overlay per metric.
      description: Retired hosts match too. If that makes too many series, those that retired before the window are left out, as in a graph.
      parameters: [*c, *hreg, *mreg, *r, *start, *end, *tz]
      responses:
        "200":
          description: The first 1,000 hosts, and of the numeric metrics on all matching hosts the first 1,000. No pattern matches all.
          content:
            application/json:
              schema:
                type: object
                required: [hosts, holders, metrics, host_count, holder_count, metric_count, series_count, series_limit]
                properties:
                  hosts: {type: array, items: {$ref: "#/components/schemas/HostName"}}
                  metrics: *strings
                  holders:
                    type: array
                    description: The first 1,000 hosts that have a matching metric, with the names of the first 5,000 series
                    items: {type: object, required: [cluster, host, metrics], properties: {cluster: {type: string}, host: {type: string}, metrics: *strings}}
                  hosts_read_as: {type: string, enum: ["", list, pattern, both], description: How `hreg` was understood}
                  host_count: {type: integer}
                  holder_count: {type: integer}
                  metric_count: {type: integer}
                  series_count: {type: integer}
                  series_limit: {type: integer, description: The most that one graph may hold}
        default: *error
  /expression:
    get:
      summary: The fault in an expression that is being typed, and names for the place of the cursor.
      parameters:
        - {name: before, in: query, description: The text before the cursor, schema: {type: string}}
        - {name: after, in: query, description: The text after it, schema: {type: string}}
      responses:
        "200":
          description: The best 30 choices, among the series of the last hour
          content:
            application/json:
              schema:
                type: object
                required: [fault, typed, choices]
                properties:
                  fault:
                    type: object
                    nullable: true
                    description: Why it cannot be drawn, and the expression cut around the `text` that is to blame
                    properties: {message: {type: string}, before: {type: string}, text: {type: string}, after: {type: string}}
                  typed: {type: string, description: The end of `before` that a choice replaces}
                  choices: {type: array, items: {type: object, properties: {text: {type: string}, kind: {type: string, enum: [metric, function, label, value]}}}}
        default: *error
  /reports:
    get:
      summary: Every report, built in or from a file.
      responses:
        "200":
          description: The reports
          content:
            application/json:
              schema:
                type: object
                required: [reports, broken]
                properties:
                  reports: {type: array, items: {type: object, required: [name, title], properties: {name: {type: string}, title: {type: string}}}}
                  broken: {$ref: "#/components/schemas/Broken"}
        default: *error
  /search:
    get:
      summary: Clusters, hosts, metrics and views whose names hold every word, with those that only history has. "n12 load" finds a host's metrics.
      parameters:
        - {name: q, in: query, required: true, schema: {type: string}}
        - {name: limit, in: query, description: Of each kind, schema: {type: integer, minimum: 1, maximum: 200, default: 10}}
      responses:
        "200":
          description: Best first within each kind
          content:
            application/json:
              schema:
                type: object
                required: [results, more]
                properties:
                  more: {type: boolean}
                  results:
                    type: array
                    items:
                      type: object
                      required: [kind, name]
                      properties:
                        kind: {type: string, enum: [cluster, grid, host, metric, view]}
                        name: {type: string}
                        cluster: {type: string}
                        host: {type: string, description: Set on a metric of one host}
                        series: {type: integer, description: Set if the name stands for this many metrics that differ in their labels}
                        detail: {type: string, description: "A host's address, or a metric's title"}
                        state: {$ref: "#/components/schemas/State"}
                        metric: {$ref: "#/components/schemas/Host/properties/metrics/items"}
        default: *error
  /changes:
    get:
      summary: The hosts and metrics that moved most in a window, against the time before it.
      parameters:
        - *c
        - *h
        - {name: m, in: query, description: Metrics that are sure to be examined on every host, schema: *strings}
        - {name: hreg, in: query, description: Patterns for hosts or clusters that are examined and listed first, schema: *strings}
        - *r
        - *start
        - *end
        - *tz
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 30}}
      responses:
        "200": {description: The ranking, content: {application/json: {schema: {$ref: "#/components/schemas/Changes"}}}}
        default: *error
  /views:
    get:
      summary: Every view.
      responses:
        "200":
          description: The views, by name
          content:
            application/json:
              schema:
                type: object
                required: [views, broken]
                properties:
                  views: {type: array, items: {type: object, required: [name, parent, items], properties: {name: {type: string}, parent: {type: string}, items: {type: integer}}}}
                  broken: {$ref: "#/components/schemas/Broken"}
        default: *error
  /view:
    parameters: [&view {name: vn, in: query, required: true, description: "View: letters of any script, digits, space, `_`, `-` and `.`", schema: {type: string}}]
    get:
      summary: A view and its graphs.
      responses: &viewAnswer
        "200": {description: The view, content: {application/json: {schema: {$ref: "#/components/schemas/View"}}}}
        default: *error
    post:
      summary: Create an empty view; 409 if it exists.
      responses: *viewAnswer
    patch:
      summary: Rename a view, move it to a folder, or reorder and remove items.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name: {type: string}
                parent: {type: string}
                items: {type: array, items: {type: integer}, description: "The item numbers to keep, in their new order"}
                revision: {type: string, description: "As last read; 409 if the view has changed since"}
      responses: *viewAnswer
    delete:
      summary: Delete a view.
      parameters: [&revision {name: revision, in: query, description: "As last read; 409 if it has changed since", schema: {type: string}}]
      responses: &deleted {"204": {description: Deleted}, default: *error}
  /view/items:
    post:
      summary: Add a graph to a view, which is created if need be.
      parameters: [*view]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [query], properties: {query: {type: string, description: A query string of /graph; its times are ignored}, existing: {type: boolean, description: "Do not create the view; 404 if it has been renamed or deleted"}}}}}
      responses: *viewAnswer
  /events:
    get:
      summary: Events that touch a window, newest first. With `c` or `h`, those that concern it.
      parameters:
        - *c
        - *h
        - *r
        - *start
        - *end
        - *tz
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 500}}
      responses:
        "200":
          description: The events
          content:
            application/json:
              schema:
                type: object
                required: [events, more, broken]
                properties:
                  events: {type: array, items: {$ref: "#/components/schemas/Event"}}
                  more: {type: boolean}
                  broken: {$ref: "#/components/schemas/Broken"}
        default: *error
    post:
      summary: Add an event.
      requestBody: &eventBody
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [summary]
              properties:
                revision: {type: string, description: "As last read, when replacing"}
                start: {type: integer, description: Now by default}
                end: {type: integer, nullable: true}
                summary: {type: string}
                description: {type: string}
                cluster: {type: string, description: Empty for all}
                host_regex: {type: string, description: Empty for all}
      responses: &eventAnswer
        "200": {description: The event, content: {application/json: {schema: {$ref: "#/components/schemas/Event"}}}}
        default: *error
  /event:
    parameters: [{name: id, in: query, required: true, schema: {type: string}}]
    get:
      summary: A user's event.
      responses: *eventAnswer
    put:
      summary: Replace a user's event. With a `revision`, 409 if it has changed since.
      requestBody: *eventBody
      responses: *eventAnswer
    delete:
      summary: Delete a user's event.
      parameters: [*revision]
      responses: *deleted
  /health:
    get:
      summary: The verdicts on nodes, partitioned stores and consensus groups, now or at a past second.
      description: While gmetad was not running every verdict is unknown, and before its history began the lists are empty.
      parameters:
        - {name: at, in: query, description: "Unix seconds, or any form that `start` takes elsewhere", schema: {type: string, default: now}}
        - *c
        - {name: hosts, in: query, description: Which hosts to list under `nodes`, schema: {type: string, enum: [troubled, all], default: troubled}}
        - {name: problems, in: query, description: 1 leaves out verdicts that are ok, schema: {type: integer, enum: [0, 1]}}
        - *tz
      responses:
        "200": {description: The report, content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        default: *error
  /health/news:
    get:
      summary: Wait for a verdict to change. It answers at once unless `seen` is the present digest, and within 25 seconds in any case.
      parameters:
        - {name: seen, in: query, description: The digest of the last answer, schema: {type: string}}
      responses:
        "200":
          description: A word that changes with the verdicts
          content: {application/json: {schema: {type: object, required: [digest], properties: {digest: {type: string}}}}}
        default: *error
  /health/lanes:
    get:
      summary: Each verdict over a window, and the hosts that were down or rebooted in it.
      description: A span keeps its exact times unless its neighbours too are shorter than a point.
      parameters:
        - *c
        - *r
        - *start
        - *end
        - *tz
        - {name: points, in: query, description: About how many moments the reader can tell apart, schema: {type: integer, minimum: 1, maximum: 10000, default: 400}}
      responses:
        "200": {description: The lanes, content: {application/json: {schema: {$ref: "#/components/schemas/HealthLanes"}}}}
        default: *error
  /health/incidents:
    get:
      summary: What went wrong in a window, in sentences; the latest 300, oldest first.
      parameters: [*c, *r, *start, *end, *tz]
      responses:
        "200": {description: The incidents, content: {application/json: {schema: {$ref: "#/components/schemas/HealthIncidents"}}}}
        default: *error
  /report:
    get:
      summary: Each cluster's use and availability, and each grid system's availability and incidents, over a month or a window.
      description: The default is this month so far. Shares are percentages, and null where nothing was measured.
      parameters:
        - *c
        - {name: month, in: query, description: "Such as 2027-01, or `last`, in the zone `tz`", schema: {type: string}}
        - *r
        - *start
        - *end
        - *tz
        - {name: format, in: query, schema: {type: string, enum: [json, csv], default: json}}
      responses:
        "200":
          description: The report
          content:
            "text/csv": {}
            application/json:
              schema:
                type: object
                required: [from, to, clusters, systems]
                properties:
                  from: {type: integer}
                  to: {type: integer}
                  clusters:
                    type: array
                    items:
                      type: object
                      properties:
                        cluster: {type: string}
                        hosts: {type: integer}
                        step: {type: integer, description: The seconds over which use is averaged before its percentile is taken}
                        cpu: &reportUse {type: object, properties: {mean: &reportFigure {type: number, nullable: true}, p95: *reportFigure}}
                        memory: *reportUse
                        gpu: *reportUse
                        core_hours: *reportFigure
                        core_hours_used: *reportFigure
                        gpu_hours: *reportFigure
                        gpu_hours_used: *reportFigure
                        idlest: {type: array, items: {type: object, properties: {host: {type: string}, cpu: {type: number}, hours: {type: number}}}}
                        availability: *reportFigure
                        host_hours: {type: object, properties: {up: {type: number}, down: {type: number}, maintenance: {type: number}, unwatched: {type: number}}}
                        unwatched_seconds: {type: integer}
                  systems:
                    type: array
                    items:
                      type: object
                      properties:
                        cluster: {type: string}
                        instance: {type: string}
                        availability: *reportFigure
                        ok_seconds: {type: integer}
                        degraded_seconds: {type: integer}
                        outage_seconds: {type: integer, description: Unavailable or split}
                        unwatched_seconds: {type: integer}
                        incident_count: {type: integer}
                        incidents:
                          type: array
                          description: The 50 gravest
                          items: {type: object, properties: {start: {type: integer}, end: {type: integer}, state: {type: string}, reason: {type: string}, outage_seconds: {type: integer}}}
        default: *error
  /health/acknowledge:
    post:
      summary: Clear the news that a system may have lost data. `gmetad --acknowledge` does the same without a login.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [cluster, instance], properties: {cluster: {type: string}, instance: {type: string}}}
      responses:
        "204": {description: Acknowledged}
        default: *error
  /health/retire:
    post:
      summary: Stop expecting a member that is gone for good. `gmetad --retire` does the same without a login.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [cluster]
              properties:
                cluster: {type: string}
                instance: {type: string, description: Empty for the host in the cluster and in all its systems}
                host: {type: string, description: "A host or host@member; empty for the whole instance"}
      responses:
        "204": {description: Retired}
        default: *error
  /notifications:
    get:
      summary: The receivers of alerts, and the latest messages to them, newest first.
      parameters:
        - {name: c, in: query, schema: {type: string}, description: Only messages about this cluster}
        - {name: limit, in: query, schema: {type: integer, default: 200, minimum: 1, maximum: 10000}}
      responses:
        "200":
          description: Who is told, and what
          content:
            application/json:
              schema:
                type: object
                required: [receivers, sent]
                properties:
                  receivers:
                    type: array
                    items:
                      type: object
                      required: [name, kind, directive, owed]
                      properties:
                        name: {type: string}
                        kind: {type: string, enum: [mail, slack, pagerduty, command, webhook, heartbeat]}
                        directive: {type: string}
                        clusters: {type: array, items: {type: string}}
                        severity: {type: string, description: The least that it hears of}
                        owed: {type: integer, description: Alerts that it has yet to hear of}
                        reached: {type: integer, description: When it last accepted something}
                        failing: {type: integer, description: Since when}
                        error: {type: string}
                  sent:
                    type: array
                    items:
                      type: object
                      required: [time, receiver, status, severity, title, clusters, alerts]
                      properties:
                        time: {type: integer}
                        receiver: {type: string}
                        status: {type: string, enum: [firing, resolved]}
                        severity: {type: string, enum: [critical, warning, info]}
                        title: {type: string}
                        clusters: {type: array, items: {type: string}, description: An empty name stands for an alert about no cluster}
                        alerts: {type: integer}
                        failures: {type: integer}
                        error: {type: string, description: Set while it has not arrived}
        default: *error
  /alerts:
    get:
      summary: The alerts that are pending or firing, the gravest and newest first.
      parameters:
        - *c
        - *h
        - &alertLimit {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 20000, default: 1000}}
      responses:
        "200":
          description: The alerts
          content:
            application/json:
              schema:
                type: object
                required: [time, counts, total, alerts]
                properties:
                  time: {type: integer}
                  total: {type: integer, description: With those past the limit}
                  counts:
                    type: object
                    description: Each alert is counted once
                    properties: {firing: {type: integer}, pending: {type: integer}, silenced: {type: integer}, muted: {type: integer}}
                  alerts: {type: array, items: {$ref: "#/components/schemas/Alert"}}
        default: *error
  /alerts/history:
    get:
      summary: Each time that an alert fired and that touches a window, newest first.
      parameters: [*c, *h, *r, *start, *end, *tz, *alertLimit]
      responses:
        "200":
          description: The alerts
          content:
            application/json:
              schema:
                type: object
                required: [start, end, truncated, alerts]
                properties:
                  start: {type: integer}
                  end: {type: integer}
                  truncated: {type: boolean}
                  alerts: {type: array, items: {$ref: "#/components/schemas/Alert"}}
        default: *error
  /alerts/rules:
    get:
      summary: Every rule. Those from files are shown only to a viewer who sees every cluster.
      parameters: [*c]
      responses:
        "200":
          description: The rules
          content:
            application/json:
              schema: {type: object, required: [rules], properties: {rules: {type: array, items: {$ref: "#/components/schemas/Rule"}}}}
        default: *error
    post:
      summary: Save a threshold. With a `revision` it replaces the one of its name. 409 if that has changed, or without one if the name is taken.
      requestBody: &thresholdBody
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Threshold"}}}
      responses:
        "200": {description: The threshold, content: {application/json: {schema: {$ref: "#/components/schemas/Threshold"}}}}
        default: *error
  /alerts/rules/{name}:
    delete:
      summary: Delete a saved threshold. 409 if it has changed.
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - {name: revision, in: query, required: true, schema: {type: integer}}
      responses: *deleted
  /alerts/preview:
    post:
      summary: When a threshold would have fired in the last week. It needs no name or severity, and changes nothing.
      requestBody: *thresholdBody
      responses:
        "200":
          description: The firings
          content:
            application/json:
              schema:
                type: object
                required: [expr, start, end, step, first, total, hosts, firings]
                properties:
                  expr: {type: string}
                  start: {type: integer}
                  end: {type: integer}
                  step: {type: integer, description: "Seconds between the values tried: 30, or more over many hosts"}
                  first: {type: integer, description: "The first time that has a value, or 0"}
                  total: {type: integer}
                  hosts: {type: integer, description: For which it would have fired}
                  firings:
                    type: array
                    description: The latest 500, oldest first
                    items:
                      type: object
                      properties:
                        cluster: {type: string}
                        host: {type: string}
                        start: {type: integer}
                        fired: {type: integer}
                        end: {type: integer}
                        peak: {type: number}
        default: *error
  /silences:
    get:
      summary: The silences that are in force or planned, oldest first.
      parameters: [*c, {name: past, in: query, description: 1 adds those that have ended, schema: {type: integer, enum: [0, 1]}}]
      responses:
        "200":
          description: The silences
          content:
            application/json:
              schema:
                type: object
                required: [time, silences]
                properties: {time: {type: integer}, silences: {type: array, items: {$ref: "#/components/schemas/Silence"}}}
        default: *error
    post:
      summary: Silence hosts, a cluster or labels. `gmetad --silence` does the same without a login.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [why]
              properties:
                cluster: {type: string}
                hosts: {type: string, description: "A host list, such as n[01-16]"}
                labels: {$ref: "#/components/schemas/Texts"}
                start: {type: integer, description: Now by default}
                end: {type: integer}
                for: {type: integer, description: "Seconds, in place of end"}
                why: {type: string}
      responses:
        "200": {description: The silence, content: {application/json: {schema: {$ref: "#/components/schemas/Silence"}}}}
        default: *error
  /silences/{id}:
    delete:
      summary: End a silence now. One that has not begun is removed.
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses: *deleted
  /maintenance:
    get:
      summary: The silences without labels that touch a window, past or planned, with the hosts that they cover.
      parameters: [*c, *r, *start, *end, *tz]
      responses:
        "200":
          description: The maintenance windows
          content:
            application/json:
              schema:
                type: object
                required: [windows]
                properties:
                  windows:
                    type: array
                    items:
                      type: object
                      required: [silence, start, end, why]
                      properties:
                        silence: {type: string}
                        cluster: {type: string, description: Left out for any}
                        hosts: {type: array, items: {type: string}, description: Left out for the whole cluster}
                        start: {type: integer}
                        end: {type: integer}
                        why: {type: string}
        default: *error
  /status:
    get:
      summary: What gmetad and the gmonds report about themselves.
      responses:
        "200": {description: The status, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: *error
  /openapi.yaml:
    get:
      summary: This description.
      responses: {"200": {description: OpenAPI, content: {application/yaml: {}}}, default: *error}
components:
  securitySchemes:
    basic: {type: http, scheme: basic}
    cookie: {type: apiKey, in: cookie, name: ganglion_session, description: "Its name ends in `_PORT` if the address has a port"}
  responses:
    Error:
      description: "400 a bad parameter or oversize query, 401 log in, 403 read-only or cross-site, 404, 409, 429 too many wrong passwords, 503 busy or no history"
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string, description: What is wrong and what to do}, parameter: {type: string}}}
  schemas:
    Number: {type: number, nullable: true}
    Numbers: {type: array, items: {$ref: "#/components/schemas/Number"}}
    Time: {type: integer, nullable: true}
    State:
      type: string
      enum: [up, stale, down, unreachable, elsewhere, retired]
      description: "stale: heartbeats arrive but metrics do not. unreachable: its source does not answer, so it may be up or down. elsewhere: another gmetad polls it, and knows its state. retired: only history is left."
    HostName: {type: object, required: [cluster, host], properties: {cluster: {type: string}, host: {type: string}}}
    Broken:
      type: array
      description: Files that could not be used
      items: {type: object, required: [file, error], properties: {file: {type: string}, error: {type: string}}}
    HealthState: {type: string, enum: [ok, degraded, unavailable, split, unknown, data_loss]}
    Causes:
      type: array
      description: Why a verdict is as it is. Its reason is their texts, joined. docs/contributing/judging.md lists the kinds.
      items:
        type: object
        required: [kind, text]
        properties:
          kind: {type: string}
          members: {type: array, items: {type: string}, description: The first 256 members or hosts}
          count: {type: integer, description: Left out if 0}
          of: {type: integer}
          at_most: {type: boolean, description: The count is an upper bound}
          fault: {type: string, description: What the members have in common}
          detail: {type: string}
          text: {type: string}
    Texts: {type: object, additionalProperties: {type: string}}
    Alert:
      type: object
      required: [id, labels, annotations, state, since, cause]
      properties:
        id: {type: string, description: "The labels' fingerprint, as in Alertmanager"}
        labels: {$ref: "#/components/schemas/Texts"}
        annotations: {$ref: "#/components/schemas/Texts"}
        state: {type: string, enum: [pending, firing, resolved]}
        since: {type: integer, description: When the trouble began}
        fired: {type: integer}
        ended: {type: integer, description: "When the trouble stopped. If the alert still fires, the good news is being held"}
        ending: {type: string, enum: [recovered, superseded, host_gone, series_gone, rule_removed]}
        revision: {type: integer, description: Grows when it blames another member}
        unseen: {type: integer, description: Since when the trouble has been out of sight}
        silenced_by: {type: array, items: {type: string}}
        muted_by: {type: string, description: The alert that it follows from}
        cause:
          type: object
          required: [kind]
          properties:
            kind: {type: string, enum: [rule, verdict, host, gmetad]}
            expr: {type: string}
            value: {type: number}
            metric: {type: string, description: The host's metric whose graph shows it}
            causes: {$ref: "#/components/schemas/Causes"}
            blamed: {type: array, items: {type: string}}
        before:
          type: array
          description: What changed in the half hour before it began, the latest first
          items: {type: object, properties: {time: {type: integer}, kind: {type: string, enum: [reboot, event, alert]}, host: {type: string}, text: {type: string}}}
    Rule:
      type: object
      required: [name, group, origin, expr, firing, pending]
      properties:
        name: {type: string}
        group: {type: string}
        origin: {type: string, enum: [built-in, file, saved]}
        file: {type: string}
        record: {type: boolean}
        expr: {type: string, description: Empty for an alert that gmetad raises without a query}
        for: {type: integer}
        keep_firing_for: {type: integer}
        interval: {type: integer}
        labels: {$ref: "#/components/schemas/Texts"}
        annotations: {$ref: "#/components/schemas/Texts"}
        "off": {type: boolean}
        error: {type: string}
        evaluated: {type: integer, description: 0 before the first time}
        seconds: {type: number, description: How long that took}
        firing: {type: integer}
        pending: {type: integer}
        threshold: {$ref: "#/components/schemas/Threshold"}
    Threshold:
      type: object
      required: [metric, op, value]
      properties:
        name: {type: string}
        cluster: {type: string, description: Left out for every cluster}
        host: {type: string, description: Left out for each host}
        metric: {type: string}
        rate: {type: boolean, description: "Set by gmetad for a counter, whose rate is compared"}
        op: {type: string, enum: [">", "<"]}
        value: {type: number, description: In the metric's own units}
        for: {type: integer}
        severity: {type: string, enum: [warning, critical]}
        by: {type: string}
        revision: {type: integer}
    Silence:
      type: object
      required: [id, start, end, why, created]
      properties:
        id: {type: string}
        cluster: {type: string}
        hosts: {type: string}
        labels: {$ref: "#/components/schemas/Texts"}
        start: {type: integer}
        end: {type: integer}
        why: {type: string}
        by: {type: string}
        created: {type: integer}
    HealthProblem:
      type: object
      required: [kind, cluster, title, state, worst, reason, since]
      properties:
        kind: {type: string, enum: [host, nodes, partitions, raft, data_loss]}
        cluster: {type: string}
        instance: {type: string}
        groups: {type: array, items: {type: string}}
        title: {type: string}
        state: {$ref: "#/components/schemas/HealthState"}
        worst: {$ref: "#/components/schemas/HealthState"}
        reason: {type: string}
        causes: {$ref: "#/components/schemas/Causes"}
        since: {type: integer}
        hosts: {type: array, items: {type: string}}
        host_list: {type: string, description: "As Slurm writes it: n[01-16,20]"}
        consequences: {type: array, items: {$ref: "#/components/schemas/HealthProblem"}}
    Presence: {type: string, enum: [up, down, unknown]}
    Count: {type: integer, nullable: true}
    Health:
      type: object
      required: [time, nodes, partitions, raft, data_loss, networks, problems]
      properties:
        time: {type: integer}
        nodes:
          type: array
          items:
            type: object
            required: [cluster, state, reason, since, up, down]
            properties:
              cluster: &text {type: string}
              state: &healthState {$ref: "#/components/schemas/HealthState"}
              reason: *text
              causes: &causes {$ref: "#/components/schemas/Causes"}
              since: &since {type: integer, description: When the state last changed}
              up: &count {$ref: "#/components/schemas/Count"}
              down: *count
              flapping: *count
              hosts:
                type: array
                items: {type: object, required: [name, state, since], properties: {name: *text, state: &presence {$ref: "#/components/schemas/Presence"}, since: {type: integer}, flapping: {type: boolean}, stale: {type: boolean}, stopped: {type: boolean}}}
        partitions:
          type: array
          items:
            type: object
            required: [cluster, instance, state, reason, since, total, under_replicated, unavailable, migrating]
            properties:
              cluster: *text
              instance: *text
              state: *healthState
              reason: *text
              causes: *causes
              since: *since
              total: *count
              under_replicated: *count
              unavailable: *count
              migrating: *count
              members_up: *count
              members_expected: *count
              safe: {type: boolean, nullable: true, description: Whether every backup is in place}
              skew: {type: number, nullable: true, description: The largest share of the partitions over the mean share}
              members:
                type: array
                items: {type: object, required: [name, cluster, host, state, owned], properties: {name: *text, cluster: *text, host: *text, state: *presence, fault: *text, note: *text, duty: *text, owned: *count}}
        raft:
          type: array
          items:
            type: object
            required: [cluster, instance, group, state, reason, since, leader, term, voters, voters_up, can_lose]
            properties:
              cluster: *text
              instance: *text
              group: *text
              state: *healthState
              reason: *text
              causes: *causes
              since: *since
              leader: {type: string, nullable: true}
              term: *count
              voters: *count
              voters_up: *count
              can_lose: *count
              elections: {type: integer, description: Terms begun since the group was first seen}
              leader_hidden: {type: boolean, description: The system exposes neither leader nor term}
              members:
                type: array
                items: {type: object, required: [name, cluster, host, state, role, term, lag], properties: {name: *text, cluster: *text, host: *text, state: *presence, fault: *text, note: *text, role: *text, term: *count, lag: *count}}
        data_loss:
          type: array
          description: Systems that may have lost data, until that is acknowledged
          items:
            type: object
            required: [cluster, instance, state, reason, since]
            properties: {cluster: *text, instance: *text, state: *healthState, reason: *text, causes: *causes, since: *since}
        networks:
          type: array
          description: Who can reach whom, in each system whose agents try their peers
          items:
            type: object
            required: [cluster, instance, members, sides]
            properties:
              cluster: *text
              instance: *text
              members:
                type: array
                items:
                  type: object
                  required: [name, state, heard]
                  properties:
                    name: {type: string, description: "A member's name, or the address of a peer without an agent"}
                    state: *presence
                    heard: {type: boolean, description: gmetad hears its agent}
                    answers: &memberNames {type: array, items: *text}
                    refuses: *memberNames
                    silent: *memberNames
              sides:
                type: array
                description: The strongest first. A member that is neither heard nor reached is on none.
                items: {type: object, required: [members, quorum, serving], properties: {members: *memberNames, quorum: {type: boolean}, serving: {type: boolean}}}
        problems: {type: array, description: "The worst first, with consequences under their causes", items: {$ref: "#/components/schemas/HealthProblem"}}
    HealthLanes:
      type: object
      required: [from, to, first, last, settled, lanes, hosts, more_hosts]
      properties:
        from: &whole {type: integer}
        to: *whole
        first: {type: integer, description: The start of all recorded history}
        last: {type: integer, description: Its end}
        settled: {type: integer, description: "The first second whose verdicts may yet change, as evidence for it is on its way"}
        lanes:
          type: array
          items:
            type: object
            required: [kind, cluster, spans]
            properties:
              kind: {type: string, enum: [nodes, partitions, raft, data_loss]}
              cluster: *text
              instance: *text
              group: *text
              spans:
                type: array
                items:
                  type: object
                  description: Figures that do not apply or were not known are left out.
                  required: [start, end, state]
                  properties:
                    start: *whole
                    end: *whole
                    state: *healthState
                    reason: *text
                    causes: *causes
                    merged: {type: integer, description: How many short spans this one stands for; it shows the worst}
                    mixed: {type: boolean, description: Some of those were less grave}
                    down: {type: array, items: *text, description: Members}
                    hosts_up: *whole
                    hosts_down: *whole
                    backups: {type: string, description: Says that backups are or may be missing}
                    total: *whole
                    under_replicated: *whole
                    unavailable: *whole
                    migrating: *whole
                    owned: {type: object, additionalProperties: *whole, description: "By member, in stores of up to 48"}
                    leader: *text
                    term: *whole
                    can_lose: *whole
                    lag: {type: integer, description: Of the member furthest behind}
                    elections: {type: integer, description: Terms begun since the span before}
        hosts:
          type: array
          items:
            type: object
            description: One host, or several that went down and came back together
            required: [cluster, host, hosts, host_list, spans]
            properties:
              cluster: *text
              host: {type: string, description: The first}
              hosts: *memberNames
              host_list: *text
              spans: {type: array, items: {type: object, required: [start, end, state], properties: {start: *whole, end: *whole, state: *presence}}}
              reboots: {type: array, items: *whole}
        more_hosts: {type: integer, description: Hosts in trouble beyond those in the 40 lanes}
    HealthIncidents:
      type: object
      required: [from, to, incidents, omitted]
      properties:
        from: *whole
        to: *whole
        omitted: {type: integer, description: Older incidents that did not fit}
        incidents:
          type: array
          items:
            type: object
            required: [kind, cluster, start, end, state, text, count]
            properties:
              kind: {type: string, enum: [host, reboot, nodes, partitions, backups, raft, election, data_loss, gap]}
              cluster: *text
              instance: *text
              start: *whole
              end: {type: integer, nullable: true, description: Null if it still lasts}
              state: *healthState
              text: *text
              count: {type: integer, description: The groups or hosts that it befell}
              groups: {type: array, items: *text}
              hosts: {type: array, items: {$ref: "#/components/schemas/HostName"}}
              host_list: {type: string, description: All the hosts that it befell}
              causes: *causes
    Session:
      type: object
      required: [user, can_read, can_edit, limited, login, banner, version, time]
      properties:
        user: {type: string, description: Empty if not logged in}
        can_read: {type: boolean}
        can_edit: {type: boolean}
        limited: {type: boolean, description: Private clusters are left out of every answer to this user}
        login: {type: string, enum: [none, password, proxy], description: "How to log in; none: the site is read-only"}
        banner: {type: string, description: "To show on every page, such as a label on simulated data"}
        version: {type: string}
        time: {type: integer}
    Totals:
      type: object
      description: Over the hosts that are up. Figures of an unreachable source are null, and its counts are the last seen.
      required: [up, down, cpus, load_one, load_five, load_fifteen, load_cpus, cpu_percent, mem_total, mem_used, mem_measured, bytes_in, bytes_out]
      properties:
        up: {type: integer}
        down: {type: integer}
        cpus: &number {$ref: "#/components/schemas/Number"}
        load_one: *number
        load_five: *number
        load_fifteen: *number
        load_cpus: {type: number, nullable: true, description: The CPUs of the hosts that report their load}
        cpu_percent: *number
        mem_total: {type: number, nullable: true, description: Bytes}
        mem_used: {type: number, nullable: true, description: "Bytes, without caches and buffers"}
        mem_measured: {type: number, nullable: true, description: The bytes of the hosts that report their use}
        bytes_in: *number
        bytes_out: *number
    Card:
      type: object
      required: [name, source, reachable, polled, step, url, totals]
      properties:
        name: {type: string}
        source: {type: string}
        reachable: {type: boolean}
        polled: {type: integer}
        step: {type: integer, description: Seconds between polls}
        url: {type: string, description: "A cluster's URL or a child grid's frontend; http, https or empty"}
        totals: &totals {$ref: "#/components/schemas/Totals"}
    Problem:
      type: object
      required: [kind, severity, message, since]
      properties:
        kind: {type: string, enum: [source_unreachable, source_warning, hosts_down, hosts_stale, gmetad]}
        severity: {type: string, enum: [critical, warning]}
        message: {type: string}
        title: {type: string, description: "The message's first half, if it has two"}
        detail: {type: string, description: Its second half}
        host_list: {type: string, description: All the hosts affected}
        since: &time {$ref: "#/components/schemas/Time"}
        source: {type: string}
        cluster: {type: string}
        grid: {type: string, description: A child grid}
        count: {type: integer, description: Hosts affected}
        hosts:
          type: array
          description: The latest 20
          items: {type: object, required: [name, since], properties: {name: {type: string}, since: {type: integer}}}
    Grid:
      type: object
      required: [name, time, ready, totals, problems, clusters, grids, sources, reports]
      properties:
        name: {type: string}
        time: {type: integer}
        ready: {type: boolean, description: False while gmetad starts}
        totals: *totals
        problems: &problems {type: array, description: Worst first, items: {$ref: "#/components/schemas/Problem"}}
        clusters: &cards {type: array, items: {$ref: "#/components/schemas/Card"}}
        grids: *cards
        sources: {type: integer, description: How many are configured}
        fault: &fault {type: string, description: What could not be read}
        reports: &reports {type: array, description: The reports that this page shows, items: {type: string}}
    Cluster:
      allOf:
        - $ref: "#/components/schemas/Card"
        - type: object
          required: [time, owner, latlong, problems, reports, metrics, metric, hosts]
          properties:
            time: {type: integer}
            owner: {type: string}
            latlong: {type: string}
            fault: *fault
            problems: *problems
            reports: *reports
            metrics:
              type: array
              description: Numeric metrics of any host, by name
              items:
                type: object
                required: [name, units, hosts]
                properties: {name: {type: string}, title: {type: string}, units: {type: string}, group: {type: string}, constant: {type: boolean}, hosts: {type: integer}}
            metric:
              type: object
              description: What hosts.value holds
              required: [name, units]
              properties: {name: {type: string}, units: {type: string}, title: {type: string}}
            hosts:
              type: object
              description: Columns of one length, in order of name
              required: [name, state, heard, location, load, value]
              properties:
                name: *strings
                state: &states {type: array, items: {$ref: "#/components/schemas/State"}}
                heard: {type: array, description: "Last heard from; for a down host, since when", items: {type: integer}}
                location: {type: array, description: "`rack,rank,plane` or empty", items: {type: string}}
                load: {type: array, description: load_one / cpu_num, items: *number}
                value: {type: array, description: "Current value of `m` (a counter's rate); null if it has stopped", items: *number}
    Host:
      type: object
      required: [name, cluster, time, state, heard, last_value, started, booted, ip, location, tags, step, reports, metrics]
      properties:
        name: {type: string}
        cluster: {type: string}
        time: {type: integer}
        state: {$ref: "#/components/schemas/State"}
        heard: *time
        last_value: {type: integer, nullable: true, description: "About when its history ends, if `heard` is not known"}
        started: {type: integer, nullable: true, description: When its gmond started}
        booted: *time
        ip: {type: string}
        location: {type: string}
        tags: {type: string}
        step: {type: integer}
        reports: *reports
        metrics:
          type: array
          description: By name. Empty and false fields are left out.
          items:
            type: object
            required: [name]
            properties:
              name: {type: string}
              stored: {type: boolean, description: It is no longer sent; only its history is left}
              value: {type: string, description: "The sender's own text, in `units`; a counter's running total"}
              type: {type: string}
              units: {type: string, description: The sender's own}
              title: {type: string}
              description: {type: string}
              groups: *strings
              constant: {type: boolean, description: Listed as text and not graphed}
              counter: {type: boolean, description: Graphed as a rate}
              stale: {type: boolean}
              updated: {type: integer}
    Graph:
      type: object
      description: Value i of every series is the average over (start + i × step, start + (i+1) × step].
      required: [title, subtitle, query, units, from, to, start, step, count, min, max, warn, crit, log, series]
      properties:
        title: {type: string}
        subtitle: {type: string, description: "The host, cluster or grid"}
        query: {type: string, description: "This graph's query string for /graph and /view/items, without times"}
        units: &units {type: string, description: "`B` and `B/s` (values in KB, MB or GB are converted; multiples of 1024), `%`, `s`, or the sender's text"}
        from: {type: integer, description: The window asked for}
        to: {type: integer}
        start: {type: integer}
        step: {type: integer}
        count: {type: integer}
        min: {type: number, nullable: true, description: A fixed axis bottom}
        max: *number
        warn: *number
        crit: *number
        log: {type: boolean}
        note: {type: string, description: Why there is nothing to draw}
        warning: {type: string, description: "Why a stack, total or percentage has gaps, or was not made"}
        series:
          type: array
          items:
            type: object
            required: [label, style, color, color_dark, values]
            properties:
              label: {type: string}
              style: {type: string, enum: [line, area, stack], description: "stack: on top of the stack series before it; values are not cumulative. Percent is already computed."}
              color: {type: string, description: "#rrggbb on a light background"}
              color_dark: {type: string, description: "#rrggbb on a dark background"}
              previous: {type: boolean, description: "The period before, moved onto this one; draw it dashed"}
              total: {type: boolean, description: The sum of the others}
              pending: {type: integer, description: Rows at the end that are null only because a value has yet to come}
              units: {type: string, description: "Its own, if the series have none in common"}
              cluster: {type: string}
              host: {type: string}
              metric: {type: string}
              values: &numbers {$ref: "#/components/schemas/Numbers"}
              low: *numbers
              high: *numbers
    Matrix:
      type: object
      description: Rows are timed as in a Graph. hosts, states, outlier and values have one length, in order of name.
      required: [metric, title, units, from, to, start, step, count, complete, min, max, hosts, states, outlier, outages, values]
      properties:
        metric: {type: string}
        title: {type: string}
        units: *units
        from: {type: integer}
        to: {type: integer}
        start: {type: integer}
        step: {type: integer}
        count: {type: integer}
        complete: {type: integer, description: The rows that can be added up. In later ones some host's value has yet to come}
        min: {type: number, nullable: true, description: "Of all values, for a shared axis"}
        max: *number
        hosts: *strings
        states: *states
        outlier: {type: array, description: "Distance from the nearest tenth of the hosts, over the window or at its end, against the usual such distance; above 3.5 stands out", items: *number}
        outages:
          type: array
          description: When hosts were down. One that ended in the window may have begun before its `start`.
          items: {type: object, required: [host, start, end], properties: {host: {type: string}, start: {type: integer}, end: *time}}
        unreadable: {type: array, description: Hosts whose history could not be read, items: {type: string}}
        unlike: {type: array, description: Hosts that send the metric in units that cannot be converted; their values are null, items: {type: string}}
        presence: {type: object, description: "For hosts with gaps, the share of each row in which they ran. A sum takes that share of their value", additionalProperties: {type: array, items: {type: number, nullable: true}}}
        fault: *fault
        values: {type: array, description: "For each host `count` values, or none if it has no history", items: *numbers}
    Changes:
      type: object
      required: [from, to, baseline_from, start, step, count, examined, total, changes]
      properties:
        from: {type: integer}
        to: {type: integer}
        baseline_from: {type: integer, description: The time before runs from here to `from`}
        start: {type: integer, description: "Of `values`, timed as in a Graph"}
        step: {type: integer}
        count: {type: integer}
        examined: {type: integer, description: Series read}
        total: {type: integer, description: "Series in scope; if more than examined, the metrics were chosen by how their cluster sums moved"}
        unreadable: {type: integer, description: Series that could not be read}
        fault: *fault
        changes:
          type: array
          description: Largest first
          items:
            type: object
            required: [cluster, host, metric, title, units, kind, score, before, during, similar, other_metrics, values]
            properties:
              cluster: {type: string}
              host: {type: string}
              metric: {type: string}
              title: {type: string}
              units: *units
              kind: {type: string, enum: [rose, fell, spiked, dipped, stopped, started]}
              score: {type: number}
              before: {type: number, nullable: true, description: The median before}
              during: {type: number, nullable: true, description: "The level that it moved to, or the extreme of a spike or dip"}
              lead_up: {type: boolean, description: The series stopped after this move}
              suspect: {type: boolean, description: "`hreg` matches the host"}
              similar: {type: integer, description: "Further hosts, not listed, on which the metric moved alike"}
              other_metrics: {type: integer, description: "The host's other metrics that stopped or started with this one"}
              values: *numbers
    View:
      type: object
      required: [name, parent, revision, size, common_y_axis, graphs]
      properties:
        name: {type: string}
        parent: {type: string}
        revision: {type: string}
        size: {type: string, description: "small, medium, large, xlarge or empty"}
        common_y_axis: {type: boolean}
        graphs:
          type: array
          items:
            type: object
            required: [item, title, query]
            properties:
              item: {type: integer, description: "Its item's number; a pattern item gives a graph for each host"}
              title: {type: string}
              query: {type: string, description: For /graph; empty if there is an error}
              size: {type: string}
              error: {type: string}
    Event:
      type: object
      required: [id, kind, start, end, summary]
      properties:
        id: {type: string}
        kind: {type: string, enum: [user, reboot, down], description: Only a user's can be changed}
        start: {type: integer}
        end: {type: integer, nullable: true, description: "Null for a moment, and for a host that is still down"}
        summary: {type: string}
        description: {type: string}
        cluster: {type: string}
        host: {type: string}
        host_regex: {type: string}
        color: {type: string, description: "#rrggbb from event_color.json"}
        revision: {type: string, description: Changes whenever a user's event does}
    Stat:
      type: object
      required: [name, help, units, counter, value]
      properties: {name: {type: string}, help: {type: string}, units: {type: string}, counter: {type: boolean}, value: *number}
    Status:
      type: object
      required: [version, time, started, ready, troubles, stats, sources, agents, broken]
      properties:
        version: {type: string}
        time: {type: integer}
        started: {type: integer}
        ready: {type: boolean}
        troubles: {type: array, items: {type: object, required: [part, message, since], properties: {part: {type: string}, message: {type: string}, since: *time}}}
        stats: {type: array, items: {$ref: "#/components/schemas/Stat"}}
        disk:
          type: object
          nullable: true
          description: Bytes, as last measured
          properties:
            measured: {type: integer}
            clusters: &diskShares {type: array, items: {type: object, properties: {cluster: {type: string}, host: {type: string}, history: {type: integer}, rrds: {type: integer}}}}
            hosts: *diskShares
            other: {type: integer, description: "Samples that are not yet packed, the grid's sums, and the rest of `state_dir`"}
            disks:
              type: array
              items:
                type: object
                properties:
                  holds: {type: string, enum: [state_dir, rrd_rootdir]}
                  total: {type: integer}
                  free: {type: integer}
                  watched: {type: integer, description: "The seconds that the forecast rests on, or 0 if there is none yet"}
                  full_at: {type: integer, description: 0 if it is not filling}
        sources:
          type: array
          items:
            type: object
            required: [label, addresses, address, step, reachable, since, polled, seconds, error, warnings]
            properties:
              label: {type: string}
              addresses: *strings
              address: {type: string}
              step: {type: integer}
              reachable: {type: boolean}
              since: {type: integer, nullable: true, description: Null until the first poll ends}
              polled: *time
              seconds: {type: number}
              error: {type: string}
              warnings: *strings
        agents:
          type: array
          description: For each cluster, the gmond_* metrics of the hosts that are up
          items:
            type: object
            required: [cluster, metrics]
            properties:
              cluster: {type: string}
              metrics:
                type: array
                items:
                  type: object
                  required: [name, title, units, counter, hosts, sum, max, max_host]
                  properties: {name: {type: string}, title: {type: string}, units: {type: string}, counter: {type: boolean}, hosts: {type: integer}, sum: {type: number}, max: {type: number}, max_host: {type: string}}
        broken: {$ref: "#/components/schemas/Broken"}
