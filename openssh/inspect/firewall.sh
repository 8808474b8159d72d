ufw_status() { need ufw && ufw status verbose; }

# A host with many containers has tens of thousands of rules, so they are counted here.
# The verdict is that of the first rule that settles every packet, if there is one.
input_rules() {
	awk '/^-A / { count++ }
		/^-P INPUT / { print }
		!verdict && /^-A INPUT (-m comment --comment ("[^"]*"|[^ ]+) )?-j (ACCEPT|DROP|REJECT)( |$)/ { verdict = / -j ACCEPT$/ ? "accept" : "deny" }
		END { print "verdict", verdict; print "rules", count + 0 }'
}
iptables_rules() { need iptables && filtered input_rules iptables -S; }

# Prints the family and the verdict of each chain that incoming packets pass: that of such a rule, or else its policy.
input_chains() {
	awk '{ sub(/^[ \t]+/, "") }
		/^table / { table = $2 }
		/^chain / { inside = 1; hooked = 0; verdict = ""; next }
		!inside || !NF { next }
		/^type .* hook / { hooked = ($2 == "filter" && $4 == "input"); policy = / policy drop;/ ? "deny" : "accept"; next }
		/^}$/ { inside = 0; if (hooked) print table, (verdict ? verdict : policy); next }
		{ count++; sub(/^(counter( packets [0-9]+ bytes [0-9]+)? |log( prefix "[^"]*")?( level [a-z]+)? )*/, "") }
		!verdict && $1 ~ /^(accept|drop|reject)$/ { verdict = $1 == "accept" ? "accept" : "deny" }
		END { print "rules", count + 0 }'
}
nft_rules() { need nft && filtered input_chains nft list ruleset; }
