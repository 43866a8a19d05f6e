---
- name: Bring a feature up
  hosts: "{{ groups['werkmeister'] | default('localhost', true) }}"
  gather_facts: false
  tasks:
    - name: Plan, and end early if nothing differs
      ansible.builtin.import_tasks: tasks/plan.yml

    - name: Run each part's role
      ansible.builtin.include_role: {name: "{{ item }}", rolespec_validate: false}
      loop:
        - registry
        - workspace
        - port_slot
        - caches
        - forwards
        - proxy
        - agent
        - stack
      when: werkmeister_plan.steps | length > 0
      vars:
        # A pull request's feature gets its name from the plan.
        werkmeister_feature: "{{ werkmeister_plan.feature }}"
        # The plan has checked the fragments that this feature uses, and no other may stop it.
        werkmeister_strict: false

    - name: Report
      ansible.builtin.import_role: {name: report, rolespec_validate: false}
      vars:
        werkmeister_report: "{{ (werkmeister_stack if werkmeister_plan.steps else werkmeister_plan).summary }}"
