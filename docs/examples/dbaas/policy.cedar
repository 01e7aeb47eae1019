@id("staff-do-anything")
permit (principal in Group::"staff", action, resource);

// The gate members-only decides in which projects.
@id("customers-manage-clusters")
permit (principal, action, resource is Cluster);

@id("only-staff-go-large")
forbid (principal, action in [Action::"create", Action::"update"], resource is Cluster)
when { context.object.spec.nodes > 3 }
unless { principal in Group::"staff" };
