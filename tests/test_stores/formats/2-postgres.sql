-- A store as format 2 wrote it. Every later release must open it, so it is never regenerated.
CREATE TABLE admission_counts (
    kind text NOT NULL,
    namespace bytea NOT NULL,
    objects bigint NOT NULL
);
CREATE TABLE admission_fields (
    kind text NOT NULL,
    api_version text NOT NULL,
    paths text NOT NULL
);
CREATE TABLE admission_log (
    version bigint NOT NULL,
    kind text NOT NULL,
    type text NOT NULL,
    document text NOT NULL,
    previous text
);
CREATE TABLE admission_meta (
    format integer NOT NULL,
    declarations text NOT NULL
);
CREATE TABLE admission_objects (
    kind text NOT NULL,
    namespace bytea NOT NULL,
    name bytea NOT NULL,
    document text NOT NULL,
    terms bytea NOT NULL,
    version bigint,
    amounts text
);
CREATE TABLE admission_terms (
    kind text NOT NULL,
    term bytea NOT NULL,
    namespace bytea NOT NULL,
    name bytea NOT NULL
);
CREATE TABLE admission_totals (
    kind text NOT NULL,
    namespace bytea NOT NULL,
    amounts text NOT NULL
);
INSERT INTO admission_counts VALUES ('example.com/Zone', '\x', 1);
INSERT INTO admission_counts VALUES ('example.com/Task', '\x7465616d', 3);
INSERT INTO admission_counts VALUES ('example.com/Task', '\x6f74686572', 1);
INSERT INTO admission_counts VALUES ('example.com/Seat', '\x7465616d', 3);
INSERT INTO admission_counts VALUES ('example.com/Task', '\x6c656176696e67', 2);
INSERT INTO admission_fields VALUES ('example.com/Zone', 'example.com/v1', '["spec.extra", "spec.links", "spec.note", "spec.zone"]');
INSERT INTO admission_fields VALUES ('example.com/Task', 'example.com/v1', '["spec.extra", "spec.links", "spec.note", "spec.zone"]');
INSERT INTO admission_fields VALUES ('example.com/Seat', 'example.com/v1', '["spec.extra", "spec.links", "spec.note", "spec.zone"]');
INSERT INTO admission_log VALUES (1798275861136048, '', '', '', NULL);
INSERT INTO admission_log VALUES (1798275861136049, 'example.com/Zone', 'ADDED', '{"apiVersion":"example.com/v1","kind":"Zone","metadata":{"name":"north","uid":"595c981a-9271-4525-aac7-7fe026c0a677","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', NULL);
INSERT INTO admission_log VALUES (1798275861136050, 'example.com/Task', 'ADDED', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"base","namespace":"team","labels":{"tier":"gold"},"uid":"874a54a4-7b5f-49f2-89df-2b5a92f78bd9","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[],"zone":"north","note":"\u0000\ud83d\ude00''"}}', NULL);
INSERT INTO admission_log VALUES (1798275861136051, 'example.com/Task', 'ADDED', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"top","namespace":"team","uid":"498d7022-333c-454b-aff5-a338f346ee3b","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":["base","nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn"],"extra":{"all":[1,1.5,true,null,"\u00e9"]}},"status":{"ready":true}}', NULL);
INSERT INTO admission_log VALUES (1798275861136052, 'example.com/Task', 'ADDED', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn","namespace":"team","uid":"3676e624-dae3-45f7-a9c2-de78a38a2030","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":["base"]}}', NULL);
INSERT INTO admission_log VALUES (1798275861136053, 'example.com/Task', 'ADDED', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"base","namespace":"other","uid":"0bec32a7-fa01-436c-8bd6-18610dfc2c99","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[],"zone":"north"}}', NULL);
INSERT INTO admission_log VALUES (1798275861136054, 'example.com/Seat', 'ADDED', '{"apiVersion":"example.com/v1","kind":"Seat","metadata":{"name":"s0","namespace":"team","uid":"851c9037-e507-4c8b-9507-216f698d14fb","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', NULL);
INSERT INTO admission_log VALUES (1798275861136055, 'example.com/Seat', 'ADDED', '{"apiVersion":"example.com/v1","kind":"Seat","metadata":{"name":"s1","namespace":"team","uid":"23f6f13e-b59a-4e10-9733-2ba365dbd4a7","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', NULL);
INSERT INTO admission_log VALUES (1798275861136056, 'example.com/Seat', 'ADDED', '{"apiVersion":"example.com/v1","kind":"Seat","metadata":{"name":"s2","namespace":"team","uid":"e0f2a8ec-313f-4c1e-a1cc-ac27bba59d6f","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', NULL);
INSERT INTO admission_log VALUES (1798275861136057, 'example.com/Task', 'ADDED', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"owner","namespace":"leaving","uid":"36befa4e-c763-4f9a-9bb9-bab63e1a59de","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', NULL);
INSERT INTO admission_log VALUES (1798275861136058, 'example.com/Task', 'ADDED', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"held","namespace":"leaving","finalizers":["example.com/backup"],"ownerReferences":[{"apiVersion":"example.com/v1","kind":"Task","name":"owner","uid":"36befa4e-c763-4f9a-9bb9-bab63e1a59de"}],"uid":"260a7e73-2a6e-4b15-aa1f-1a88c1170660","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', NULL);
INSERT INTO admission_log VALUES (1798275861136059, 'example.com/Task', 'ADDED', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"free","namespace":"leaving","ownerReferences":[{"apiVersion":"example.com/v1","kind":"Task","name":"owner","uid":"36befa4e-c763-4f9a-9bb9-bab63e1a59de"}],"uid":"7cedc4ca-52bb-47df-81e7-c2a5f6cf1287","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', NULL);
INSERT INTO admission_log VALUES (1798275861136060, 'example.com/Task', 'MODIFIED', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"held","namespace":"leaving","labels":{"tier":"gold"},"finalizers":["example.com/backup"],"ownerReferences":[{"apiVersion":"example.com/v1","kind":"Task","name":"owner","uid":"36befa4e-c763-4f9a-9bb9-bab63e1a59de"}],"uid":"260a7e73-2a6e-4b15-aa1f-1a88c1170660","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"held","namespace":"leaving","finalizers":["example.com/backup"],"ownerReferences":[{"apiVersion":"example.com/v1","kind":"Task","name":"owner","uid":"36befa4e-c763-4f9a-9bb9-bab63e1a59de"}],"uid":"260a7e73-2a6e-4b15-aa1f-1a88c1170660","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}');
INSERT INTO admission_log VALUES (1798275861136061, 'example.com/Task', 'MODIFIED', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"held","namespace":"leaving","labels":{"tier":"gold"},"finalizers":["example.com/backup"],"ownerReferences":[{"apiVersion":"example.com/v1","kind":"Task","name":"owner","uid":"36befa4e-c763-4f9a-9bb9-bab63e1a59de"}],"uid":"260a7e73-2a6e-4b15-aa1f-1a88c1170660","generation":2,"creationTimestamp":"2026-12-26T09:04:21Z","deletionTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', NULL);
INSERT INTO admission_log VALUES (1798275861136062, 'example.com/Task', 'DELETED', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"free","namespace":"leaving","ownerReferences":[{"apiVersion":"example.com/v1","kind":"Task","name":"owner","uid":"36befa4e-c763-4f9a-9bb9-bab63e1a59de"}],"uid":"7cedc4ca-52bb-47df-81e7-c2a5f6cf1287","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', NULL);
INSERT INTO admission_log VALUES (1798275861136063, 'example.com/Task', 'MODIFIED', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"owner","namespace":"leaving","uid":"36befa4e-c763-4f9a-9bb9-bab63e1a59de","generation":2,"creationTimestamp":"2026-12-26T09:04:21Z","deletionTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', NULL);
INSERT INTO admission_meta VALUES (2, '{"example.com/Seat": {"defaults": "", "indexes": [], "namespaced": true, "references": [], "totals": []}, "example.com/Task": {"defaults": "", "indexes": ["spec.note"], "namespaced": true, "references": [{"acyclic": true, "path": "spec.links[]", "to": "example.com/Task"}, {"path": "spec.zone", "to": "example.com/Zone"}], "totals": []}, "example.com/Zone": {"defaults": "", "indexes": [], "namespaced": false, "references": [], "totals": []}}');
INSERT INTO admission_objects VALUES ('example.com/Zone', '\x', '\x6e6f727468', '{"apiVersion":"example.com/v1","kind":"Zone","metadata":{"name":"north","uid":"595c981a-9271-4525-aac7-7fe026c0a677","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', '\x388979d65861868d722b46a49f977e2e', 1798275861136049, NULL);
INSERT INTO admission_objects VALUES ('example.com/Task', '\x7465616d', '\x62617365', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"base","namespace":"team","labels":{"tier":"gold"},"uid":"874a54a4-7b5f-49f2-89df-2b5a92f78bd9","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[],"zone":"north","note":"\u0000\ud83d\ude00''"}}', '\x028de3c0deb175ad8060d0ee320b952c3e1e81e006f2880b0806e5cb0f9144509b20a90db24ab7a8491b44f3356669cf', 1798275861136050, NULL);
INSERT INTO admission_objects VALUES ('example.com/Task', '\x7465616d', '\x746f70', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"top","namespace":"team","uid":"498d7022-333c-454b-aff5-a338f346ee3b","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":["base","nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn"],"extra":{"all":[1,1.5,true,null,"\u00e9"]}},"status":{"ready":true}}', '\x712f2ff4212f78af372bfdb7830afe8ec48a05c6e26b39b54f4b7b4aa42736d3cc3010c7fcf667dec5023fe7b6176527', 1798275861136051, NULL);
INSERT INTO admission_objects VALUES ('example.com/Task', '\x7465616d', '\x6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6edb74fd9bb22568fc21f1bb5efc5040813b1fff5ee0d77da1ad7198d19206f444', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn","namespace":"team","uid":"3676e624-dae3-45f7-a9c2-de78a38a2030","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":["base"]}}', '\x712f2ff4212f78af372bfdb7830afe8e83bb9716dc2e3dbdcd59965080c1a2d1', 1798275861136052, NULL);
INSERT INTO admission_objects VALUES ('example.com/Task', '\x6f74686572', '\x62617365', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"base","namespace":"other","uid":"0bec32a7-fa01-436c-8bd6-18610dfc2c99","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[],"zone":"north"}}', '\x3e1e81e006f2880b0806e5cb0f9144509182d7dc0b8c920f54660b68f850f2c7', 1798275861136053, NULL);
INSERT INTO admission_objects VALUES ('example.com/Seat', '\x7465616d', '\x7330', '{"apiVersion":"example.com/v1","kind":"Seat","metadata":{"name":"s0","namespace":"team","uid":"851c9037-e507-4c8b-9507-216f698d14fb","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', '\x2faf03d3a1db769fce5cc6ec9046f92a', 1798275861136054, NULL);
INSERT INTO admission_objects VALUES ('example.com/Seat', '\x7465616d', '\x7331', '{"apiVersion":"example.com/v1","kind":"Seat","metadata":{"name":"s1","namespace":"team","uid":"23f6f13e-b59a-4e10-9733-2ba365dbd4a7","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', '\x1db214338d1c1cbefdbc119c958a2240', 1798275861136055, NULL);
INSERT INTO admission_objects VALUES ('example.com/Seat', '\x7465616d', '\x7332', '{"apiVersion":"example.com/v1","kind":"Seat","metadata":{"name":"s2","namespace":"team","uid":"e0f2a8ec-313f-4c1e-a1cc-ac27bba59d6f","generation":1,"creationTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', '\xa7a8a9366e35fa6f7e90df47ece42cc1', 1798275861136056, NULL);
INSERT INTO admission_objects VALUES ('example.com/Task', '\x6c656176696e67', '\x68656c64', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"held","namespace":"leaving","labels":{"tier":"gold"},"finalizers":["example.com/backup"],"ownerReferences":[{"apiVersion":"example.com/v1","kind":"Task","name":"owner","uid":"36befa4e-c763-4f9a-9bb9-bab63e1a59de"}],"uid":"260a7e73-2a6e-4b15-aa1f-1a88c1170660","generation":2,"creationTimestamp":"2026-12-26T09:04:21Z","deletionTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', '\x225ad312c7484f124a9c16982fb5218ce4e926977948f67237b5c9b2cd171ce7', 1798275861136061, NULL);
INSERT INTO admission_objects VALUES ('example.com/Task', '\x6c656176696e67', '\x6f776e6572', '{"apiVersion":"example.com/v1","kind":"Task","metadata":{"name":"owner","namespace":"leaving","uid":"36befa4e-c763-4f9a-9bb9-bab63e1a59de","generation":2,"creationTimestamp":"2026-12-26T09:04:21Z","deletionTimestamp":"2026-12-26T09:04:21Z"},"spec":{"links":[]}}', '\x14e9cdb633858575fb168afe415b404c', 1798275861136063, NULL);
INSERT INTO admission_terms VALUES ('example.com/Zone', '\x388979d65861868d722b46a49f977e2e', '\x', '\x6e6f727468');
INSERT INTO admission_terms VALUES ('example.com/Task', '\x9b20a90db24ab7a8491b44f3356669cf', '\x7465616d', '\x62617365');
INSERT INTO admission_terms VALUES ('example.com/Task', '\x3e1e81e006f2880b0806e5cb0f914450', '\x7465616d', '\x62617365');
INSERT INTO admission_terms VALUES ('example.com/Task', '\x028de3c0deb175ad8060d0ee320b952c', '\x7465616d', '\x62617365');
INSERT INTO admission_terms VALUES ('example.com/Task', '\x712f2ff4212f78af372bfdb7830afe8e', '\x7465616d', '\x746f70');
INSERT INTO admission_terms VALUES ('example.com/Task', '\xcc3010c7fcf667dec5023fe7b6176527', '\x7465616d', '\x746f70');
INSERT INTO admission_terms VALUES ('example.com/Task', '\xc48a05c6e26b39b54f4b7b4aa42736d3', '\x7465616d', '\x746f70');
INSERT INTO admission_terms VALUES ('example.com/Task', '\x83bb9716dc2e3dbdcd59965080c1a2d1', '\x7465616d', '\x6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6edb74fd9bb22568fc21f1bb5efc5040813b1fff5ee0d77da1ad7198d19206f444');
INSERT INTO admission_terms VALUES ('example.com/Task', '\x712f2ff4212f78af372bfdb7830afe8e', '\x7465616d', '\x6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6e6edb74fd9bb22568fc21f1bb5efc5040813b1fff5ee0d77da1ad7198d19206f444');
INSERT INTO admission_terms VALUES ('example.com/Task', '\x3e1e81e006f2880b0806e5cb0f914450', '\x6f74686572', '\x62617365');
INSERT INTO admission_terms VALUES ('example.com/Task', '\x9182d7dc0b8c920f54660b68f850f2c7', '\x6f74686572', '\x62617365');
INSERT INTO admission_terms VALUES ('example.com/Seat', '\x2faf03d3a1db769fce5cc6ec9046f92a', '\x7465616d', '\x7330');
INSERT INTO admission_terms VALUES ('example.com/Seat', '\x1db214338d1c1cbefdbc119c958a2240', '\x7465616d', '\x7331');
INSERT INTO admission_terms VALUES ('example.com/Seat', '\xa7a8a9366e35fa6f7e90df47ece42cc1', '\x7465616d', '\x7332');
INSERT INTO admission_terms VALUES ('example.com/Task', '\x14e9cdb633858575fb168afe415b404c', '\x6c656176696e67', '\x6f776e6572');
INSERT INTO admission_terms VALUES ('example.com/Task', '\xe4e926977948f67237b5c9b2cd171ce7', '\x6c656176696e67', '\x68656c64');
INSERT INTO admission_terms VALUES ('example.com/Task', '\x225ad312c7484f124a9c16982fb5218c', '\x6c656176696e67', '\x68656c64');
ALTER TABLE ONLY admission_counts
    ADD CONSTRAINT admission_counts_pkey PRIMARY KEY (kind, namespace);
ALTER TABLE ONLY admission_fields
    ADD CONSTRAINT admission_fields_pkey PRIMARY KEY (kind);
ALTER TABLE ONLY admission_log
    ADD CONSTRAINT admission_log_pkey PRIMARY KEY (version);
ALTER TABLE ONLY admission_objects
    ADD CONSTRAINT admission_objects_pkey PRIMARY KEY (kind, namespace, name);
ALTER TABLE ONLY admission_terms
    ADD CONSTRAINT admission_terms_pkey PRIMARY KEY (kind, term, namespace, name);
ALTER TABLE ONLY admission_totals
    ADD CONSTRAINT admission_totals_pkey PRIMARY KEY (kind, namespace);
