// Sets an outline (see outline.py). It arrives as JSON, so no text in it is ever read as Typst.
#let report = json("report.json")
#let (ink, muted, rule, fill, accent) = report.colours.map(rgb)

#set document(title: report.title)
#set page(
  paper: report.paper,
  flipped: report.wide,
  margin: 2cm,
  footer: context align(center, text(8pt, fill: muted, counter(page).display("1 / 1", both: true))),
)
#set text(font: report.fonts, size: 9.5pt, fill: ink, lang: report.language, region: report.region)
#set par(leading: 0.75em, spacing: 1.2em)
#show raw: set text(font: ("DejaVu Sans Mono", ..report.fonts), size: 8.5pt)
#show link: set text(fill: accent)
#show heading: set block(above: 1.6em, below: 0.9em)
#show heading.where(level: 1): set text(18pt)
#show heading.where(level: 2): set text(13pt)
#show heading.where(level: 3): set text(11pt)

// The eastern font has one weight, so its bold is an outline.
#let thickened(body) = {
  show regex("[\u{2e80}-\u{d7af}\u{ff00}-\u{ffef}]+"): it => context text(stroke: 0.03em + text.fill, it)
  body
}
#show strong: thickened
#show heading: thickened

#let span(it) = {
  let body = if "code" in it { raw(it.text) } else { it.text }
  if "strong" in it { body = strong(body) }
  if "em" in it { body = emph(body) }
  if "s" in it { body = strike(body) }
  if "link" in it { body = link(it.link, body) }
  [#body]
}
#let spans(all) = all.map(span).join()

#let grid-of(it) = {
  set text(8.5pt)
  set par(leading: 0.55em)
  table(
    columns: it.widths.map(width => width * 1fr),
    align: it.sides.map(side => (left: left, center: center, right: right).at(side)),
    inset: (x: 6pt, y: 5.5pt),
    stroke: (x: none, y: 0.5pt + rule),
    fill: (_, y) => if y == 0 { fill },
    table.header(..it.rows.first().map(cell => strong(spans(cell)))),
    ..it.rows.slice(1).join(default: ()).map(cell => [#spans(cell)]),
  )
}

#let picture(it) = layout(room => {
  let natural = measure(image(it.file))
  let scale = calc.min(1, room.width / natural.width, 0.85 * room.height / natural.height)
  block(breakable: false, width: 100%, align(center, {
    image(it.file, width: natural.width * scale, alt: it.caption)
    if it.caption != "" { block(above: 0.6em, text(8.5pt, fill: muted, it.caption)) }
  }))
})

#let blocks(all) = for it in all {
  if it.kind == "heading" {
    heading(level: it.level, [#spans(it.spans)])
  } else if it.kind == "paragraph" {
    par(spans(it.spans))
  } else if it.kind == "list" {
    let items = it.items.map(item => [#blocks(item)])
    if it.start == none { list(spacing: 0.8em, ..items) } else { enum(start: it.start, spacing: 0.8em, ..items) }
  } else if it.kind == "quote" {
    block(stroke: (left: 2pt + rule), inset: (left: 10pt, y: 3pt), text(fill: muted, [#blocks(it.blocks)]))
  } else if it.kind == "code" {
    block(fill: fill.lighten(50%), inset: 8pt, width: 100%, raw(it.text, block: true))
  } else if it.kind == "table" {
    grid-of(it)
  } else if it.kind == "image" {
    picture(it)
  } else {
    line(length: 100%, stroke: 0.5pt + rule)
  }
}

#blocks(report.blocks)
