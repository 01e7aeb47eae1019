# Only the link rules: every target exists, and there is no cycle.
package main

links := {doc.metadata.name: [link.target | some link in doc.spec.links] |
	some file in input
	doc := file.contents
	doc.kind == "Function"
}

deny contains sprintf("%s links to missing %s", [name, target]) if {
	some name, targets in links
	some target in targets
	not links[target]
}

# Rego cannot recurse, so each search is a call of its own. Only an edge that rises in name order needs one,
# since every cycle has such an edge.
deny contains sprintf("%s is on a cycle", [name]) if {
	some name, targets in links
	rising := [target | some target in targets; target >= name]
	rising != []
	name in graph.reachable(links, rising)
}
